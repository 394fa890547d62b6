import re
import string
from dataclasses import replace

from support.commands import run

import ecoc


def test_the_demo_prints_the_tree_and_both_results(monkeypatch):
    table = ecoc.load_dataset("letter")
    part = replace(table, X=table.X[:2000], y=table.y[:2000], n_train=1500)
    monkeypatch.setattr(ecoc, "load_dataset", lambda name: part)
    status, out, _ = run("demo")
    assert status == 0
    assert sorted(re.findall(r"─ (\w)$", out, re.MULTILINE)) == list(string.ascii_uppercase)
    results = re.findall(r"(HECOC|SVC) +(\d+) +([\d.]+)% +[\d.]+ s +[\d.]+ s", out)
    assert [result[:2] for result in results] == [("HECOC", "25"), ("SVC", "325")]
    assert all(80 < float(result[2]) < 95 for result in results)
