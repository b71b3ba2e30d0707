"""Tables for the terminal, as plain lines."""

from collections.abc import Collection, Mapping, Sequence

from rich.cells import cell_len

from ilb.display.text import visible


def text_table(columns: Mapping[str, Sequence[str]], left: Collection[str]) -> list[str]:
    """The headings, a rule, and then exactly one line for each row. A line break in a heading stacks it.

    The columns named in `left` are aligned to the left, and the others to the right.
    """
    depth, padded = max(heading.count("\n") for heading in columns), []
    for heading, cells in columns.items():
        stacked = [""] * (depth - heading.count("\n")) + heading.split("\n")
        texts = [visible(text) for text in (*stacked, *cells)]
        width = max(map(cell_len, texts))
        texts.insert(depth + 1, "-" * width)
        gaps = [(text, " " * (width - cell_len(text))) for text in texts]
        padded.append([text + gap if heading in left else gap + text for text, gap in gaps])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
