"""Run the tutorials on the demo's data, and paste their output and screenshots into the docs.

    python docs/scripts/refresh_tutorials.py [PAGE ...]

A page's `sh` blocks run in order. A `text` block below the comment `<!-- output: N findings -->` gets what the last
command printed, down to its Nth finding. A picture is taken if `PICTURES` names it for that page.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parents[1]
TERMINAL_WIDTH, PAGE_WIDTH, MAX_HEIGHT, MARGIN = 100, 1100, 1000, 8
TOP = None
# By page and picture: the report's folder, and the title of the section to show.
PICTURES = {
    "images": {"shortcut": ("image-audit", "Shortcuts")},
    "corpus": {"report": ("corpus-audit", TOP)},  # the README shows it too
    "word-vectors": {"vector-audit": ("vector-audit", "Gender")},
    "node-embeddings": {"node-embeddings": ("node-embeddings", "What the vectors give away")},
}
BLOCK = re.compile(
    r"^```sh\n(?P<commands>.*?)^```$|^(?P<marker><!-- output: (?P<findings>\d+) findings? -->\n)```text\n.*?^```$",
    re.MULTILINE | re.DOTALL,
)


def run(line, folder):
    print(f"$ {line}", flush=True)
    program, *words = shlex.split(line, comments=True)
    command = [Path(sysconfig.get_path("scripts"), program), *words]
    environment = os.environ | {"COLUMNS": str(TERMINAL_WIDTH), "NO_COLOR": "1"}
    return subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def shortened(output, findings):
    """Cut what a command printed after that many findings, but for the report's path."""
    lines = [line.rstrip() for line in output.splitlines()]
    starts = [number for number, line in enumerate(lines) if re.match("(fail|warn|info)  ", line)]
    end = next(number for number in range(starts[:findings][-1] + 1, len(lines) + 1) if ends_finding(lines, number))
    last = [line for line in lines[end:] if line.startswith("Report: ")]
    return "\n".join([*lines[:end], *["…"] * (lines[end:] != last), *last])


def ends_finding(lines, number):
    return number == len(lines) or not re.match(r" +(?! |Not checked|and \d+ more finding)", lines[number])


def with_outputs(markdown, folder):
    output = ""

    def replacement(block):
        nonlocal output
        if block["commands"]:
            for line in block["commands"].splitlines():
                output = run(line, folder)
            return block[0]
        shown = shortened(output, int(block["findings"]))
        if any(str(path) in shown for path in (folder, DOCS.parent, Path.home())):
            raise SystemExit(f"This output holds a path of your machine:\n{shown}")
        return f"{block['marker']}```text\n{shown}\n```"

    return BLOCK.sub(replacement, markdown)


def screenshot(tab, report, section, path):
    """Save the top of a report down to its last warning, or a section down to its last chart or gallery that fits."""
    tab.goto((report / "report.html").as_uri())
    if section is TOP:
        top, shown = 0, tab.locator(".first-screen").locator(".problems, aside > *")
    else:
        whole = tab.locator(f'main > section:has(> h2:text("{section}"))').first
        top, shown = whole.bounding_box()["y"] + MARGIN, whole.locator(".chart, details:has(img)")
    heights = [box["y"] + box["height"] + MARGIN - top for box in (part.bounding_box() for part in shown.all())]
    clip = {"x": 0, "y": top, "width": PAGE_WIDTH, "height": max(one for one in heights if one <= MAX_HEIGHT)}
    picture = Image.open(io.BytesIO(tab.screenshot(clip=clip, full_page=True))).convert("RGB")
    picture.quantize(dither=Image.Dither.NONE).save(path, optimize=True)


def refresh(pages):
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        tab.set_viewport_size({"width": PAGE_WIDTH, "height": MAX_HEIGHT})
        folder = Path(scratch)
        subprocess.run([sys.executable, DOCS.parent / "examples/demo_data.py", folder], check=True)
        for name in pages:
            page = DOCS / f"tutorials/{name}.md"
            page.write_text(with_outputs(page.read_text(encoding="utf-8"), folder), encoding="utf-8")
            for picture, (report, section) in PICTURES[name].items():
                screenshot(tab, folder / report, section, DOCS / f"pictures/{picture}.png")


if __name__ == "__main__":
    refresh(sys.argv[1:] or PICTURES)
