import time

from ycbb.cli import output
from ycbb.core.progress import steps


def test_a_long_command_logs_its_progress_without_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(output, "_LOG_EVERY_S", 0.01)
    logged = ""
    with output.showing_progress():
        for step in steps(range(3), "Counting"):
            for _ in range(2000 * (step == 2)):
                if "Counting: 2 of 3, at" in (logged := logged + capsys.readouterr().err):
                    break
                time.sleep(0.01)
    assert "progress: Counting: 2 of 3, at 0:00:" in logged
