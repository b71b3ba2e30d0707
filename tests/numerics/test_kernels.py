import ast
from pathlib import Path

import ilb


def test_no_kernel_may_reorder_its_arithmetic():
    """Two checkouts would then give different last bits for the same trial."""
    options = [
        (path.name, {keyword.arg for keyword in node.keywords})
        for path in Path(ilb.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "njit"
    ]
    assert options
    assert [name for name, keywords in options if "fastmath" in keywords] == []
