"""The commands in the manual, for tests that run them as they stand."""
import re

from .programs import ROOT


def commands(page: str, heading: str, language: str = "sh") -> list[str]:
    """The blocks in that language under a heading of a page."""
    sections = re.split(r"^#+ (?=[A-Z])", re.sub(r"(?m)^# (?=[a-z])", "#", (ROOT / page).read_text()), flags=re.M)
    section = next(each for each in sections if each.startswith(heading + "\n"))
    return re.findall(rf"^```{language}\n(.*?)^```$", section, flags=re.M | re.S)
