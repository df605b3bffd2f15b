"""Run the notebooks, and store their outputs in them.

python notebooks/refresh.py [NOTEBOOK ...]
"""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, resources={"metadata": {"path": folder}}, record_timing=False).execute()
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr" or (output.output_type == "display_data" and not is_picture(output)):
                cell.outputs.remove(output)  # progress bars and libraries' warnings
            elif output.get("data", {}).get("text/html", "").startswith("<iframe"):
                del output.data["text/html"]  # GitHub and untrusted notebooks show no frame, so a report's text stays
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    nbformat.write(notebook, path)


def is_picture(output):
    return "image/png" in output.data


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb")):
        print(f"Running {path}", flush=True)
        refresh(path)
