import subprocess
import sys
from pathlib import Path

from tests.support.plain import picture
from tests.support.system import KEY


def test_generated_requests_find_no_server_error(embedded, tmp_path):
    embedded.like("0", "0", "Air")
    embedded.upload("0", picture(1))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{embedded.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {KEY}", "--checks", "not_a_server_error"),
        *("--checks", "response_schema_conformance", "--phases", "coverage,fuzzing"),
        *("--exclude-path", "/v1/events"),  # it never ends
        *("--max-examples", "15", "--seed", "0", "--request-timeout", "120"),
        *("--suppress-health-check", "all"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr
    assert "Traceback" not in embedded.folder.with_suffix(".log").read_text()
