"""The look of every figure, and saving one so that equal figures give equal bytes."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

# Okabe and Ito's colour-blind-safe colours, then Tol's. Past eight, markers and dashes do the telling apart.
PALETTE = (
    "#0072B2", "#000000", "#D55E00", "#E69F00", "#009E73", "#56B4E9", "#CC79A7", "#882255",
    "#332288", "#888888", "#999933", "#117733", "#AA4499", "#44AA99", "#CC6677", "#663300",
)  # fmt: skip
MARKERS = "o*sD^v<>PXph"
DASHES = ("-", "--", "-.")
_STAMPS = {"png": ["Software"], "pdf": ["CreationDate"], "svg": ["Date", "Creator", "Format", "Type"]}


def look(index: int) -> dict[str, Any]:
    """Line settings for the series with this index."""
    return {
        "color": PALETTE[index % len(PALETTE)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
        "markersize": 4.5,
        "linewidth": 1.4,
    }


def saved(figure: Figure, suffix: str, dpi: int = 150) -> bytes:
    """As png, pdf or svg. An SVG's text stays text, so that a browser draws it in any script."""
    buffer = io.BytesIO()
    # Journals refuse Type 3 fonts.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ilb", "pdf.fonttype": 42}):
        figure.savefig(buffer, format=suffix, dpi=dpi, metadata=dict.fromkeys(_STAMPS[suffix]))
    content = buffer.getvalue()
    return content[content.index(b"<svg") :] if suffix == "svg" else content
