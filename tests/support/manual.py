"""The commands in the manual, for tests that run them as they stand."""
import re

from .programs import ROOT


def commands(page: str, heading: str) -> list[str]:
    """The `sh` blocks under a heading of a page."""
    sections = re.split(r"^#+ (?=[A-Z])", re.sub(r"(?m)^# (?=[a-z])", "#", (ROOT / page).read_text()), flags=re.M)
    section = next(each for each in sections if each.startswith(heading + "\n"))
    return re.findall(r"^```sh\n(.*?)^```$", section, flags=re.M | re.S)
