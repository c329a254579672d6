import pytest

import archscan.pipeline.fix


@pytest.fixture
def fix():
    return lambda root, **options: archscan.pipeline.fix.fix(root, cache=False, **options)


@pytest.fixture
def snapshot():
    return lambda root: {
        path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()
    }
