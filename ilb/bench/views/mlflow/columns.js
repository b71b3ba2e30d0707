// MLflow applies a linked view once. After Back it shows the view that the browser has saved, so save this one.
async function saveColumns() {
  const [, id, name] = location.hash.match(/experiments\/(\w+)\/runs.*viewStateShareKey=(ilb-\w+)/) ?? [];
  if (!id) return;
  const { experiment } = await (await fetch(`ajax-api/2.0/mlflow/experiments/get?experiment_id=${id}`)).json();
  const view = JSON.parse(experiment.tags.find((tag) => tag.key === `mlflow.sharedViewState.${name}`).value);
  const key = `MLflowLocalStorage-1.1-ExperimentPage-["${id}"]-ReactComponentState`;
  const saved = JSON.parse(localStorage.getItem(key)) ?? {};
  const columns = String(saved.selectedColumns ?? "");
  // Columns that the user chose stay.
  if (/(metrics|params)\./.test(columns) && columns !== localStorage.getItem(`ilb-columns-${id}`)) return;
  localStorage.setItem(key, JSON.stringify({ ...saved, ...view }));
  localStorage.setItem(`ilb-columns-${id}`, view.selectedColumns);
}
addEventListener("hashchange", saveColumns);
saveColumns();
// Otherwise the assistant's panel opens by itself, and covers a quarter of the table.
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
// Otherwise a run's page, and the links on it, switch to the views for language models.
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
