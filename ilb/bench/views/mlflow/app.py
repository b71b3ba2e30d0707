"""The server of `ilb ui`: MLflow's own, with one script in its page. MLflow finds it as the app `ilb`."""

from pathlib import Path

from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

__all__ = ["app"]


def _page() -> str:
    script = Path(__file__).with_name("columns.js").read_text("utf-8")
    page = Path(pages.static_folder, "index.html").read_text("utf-8")
    return page.replace("</head>", f"<script>{script}</script></head>")


pages.view_functions["serve"] = _page
