import sys
from collections import deque

import numpy as np
import pytest

from ecoc import _memory

GB = 2**30


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/\n", {"memory.max": GB}, [GB]),
        ("0::/jobs/7\n", {"jobs/7/memory.max": "max", "jobs/memory.max": 2 * GB}, [2 * GB]),
        ("5:cpu:/a\n4:memory:/docker/a\n", {"memory/memory.limit_in_bytes": 3 * GB}, [3 * GB]),
        ("0::/\n", {}, []),
    ],
)
def test_a_containers_limit_is_found(tmp_path, membership, files, expected):
    files = {f"sys/fs/cgroup/{name}": f"{text}\n" for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _memory._control_group_limits(tmp_path) == expected


def test_the_processs_own_limit_counts():
    resource = pytest.importorskip("resource")
    before, unlimited = resource.getrlimit(resource.RLIMIT_AS), _memory.memory_limit()
    try:
        resource.setrlimit(resource.RLIMIT_AS, (unlimited - 1, before[1]))
        assert _memory.memory_limit() < unlimited
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


class Owner:
    pass


def test_all_live_caches_share_one_budget(monkeypatch):
    monkeypatch.setattr(_memory, "memory_limit", lambda: 16 * GB)
    monkeypatch.setattr(_memory, "core_count", lambda: 8)
    monkeypatch.setattr(_memory, "_grants", {})
    whole = _memory.grant(Owner(), 100 * GB, n_threads=8)
    assert GB < whole < 16 * GB

    owners = [Owner() for _ in range(12)]
    grants = [_memory.grant(owner, 100 * GB, n_threads=1) for owner in owners]
    assert grants[:8] == [whole // 8] * 8
    assert sum(grants) < 1.1 * whole

    del owners
    assert _memory.grant(Owner(), 100 * GB, n_threads=8) == whole


@pytest.mark.skipif(sys.platform != "linux", reason="only there are buffers kept")
def test_a_buffer_serves_again_once_no_view_of_it_is_left_and_only_its_start_stays(monkeypatch):
    monkeypatch.setattr(_memory, "_spares", deque(maxlen=1))
    monkeypatch.setattr(_memory, "_address_space_left", list)
    size = 2 * _memory._MOST_SPARE_BYTES
    view = _memory.buffer(size, np.uint8).reshape(2, -1)
    view[:], address = 1, view.ctypes.data
    other = _memory.buffer(size, np.uint8)
    assert not np.shares_memory(other, view)
    del view
    again = _memory.buffer(size, np.uint8)
    assert again.ctypes.data == address
    assert np.count_nonzero(again) == _memory._MOST_SPARE_BYTES


def test_no_buffer_is_kept_under_a_limit_on_the_address_space(monkeypatch):
    monkeypatch.setattr(_memory, "_spares", deque(maxlen=1))
    monkeypatch.setattr(_memory, "_address_space_left", lambda: [GB])
    assert _memory.buffer(2**24, np.float32).ctypes.data % 64 == 0
    assert not _memory._spares
