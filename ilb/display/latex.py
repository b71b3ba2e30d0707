"""Text that LaTeX sets as it is."""

_ESCAPES = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",
        "*": "{*}",
    },
    **{
        "≥": r"$\geq$",
        "∞": r"$\infty$",
        "δ": r"$\delta$",
        "ε": r"$\epsilon$",
        "θ": r"$\theta$",
        "ρ": r"$\rho$",
    },
}
# The letters beyond ASCII that pdflatex sets with its default fonts.
_SETTABLE = set("àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝ")


def escaped(text: str) -> str:
    def letter(sign: str) -> str:
        return sign if " " <= sign <= "~" or sign in _SETTABLE else f"(U+{ord(sign):04X})"

    return "".join(_ESCAPES.get(sign) or letter(sign) for sign in text)
