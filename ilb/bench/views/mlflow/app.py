"""The server of `ilb ui`: MLflow's own, with additions to its page. MLflow finds it as the app `ilb`."""

from pathlib import Path

from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

__all__ = ["app"]


def _page() -> str:
    script = Path(__file__).with_name("columns.js").read_text("utf-8")
    page = Path(pages.static_folder, "index.html").read_text("utf-8")
    # In a narrower window MLflow hides every score, with no way to scroll to them.
    style = "body { min-width: 1000px; }"
    return page.replace("</head>", f"<style>{style}</style><script>{script}</script></head>")


pages.view_functions["serve"] = _page
