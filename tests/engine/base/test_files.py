import pytest

from tui.engine.base.files import unescaped


@pytest.mark.parametrize(
    ("printed", "path"),
    [
        (r"/a/\303\251/k.cu", "/a/é/k.cu"),
        (r"/a/\303/251.cu", "/a/é.cu"),
        (r"/a\\b/\303/251.cu", r"/a\b/é.cu"),
        (r"/a\\303\/b/k.cu", r"/a\303\b/k.cu"),
        (r"C:\\src\/k.cu", r"C:\\src\/k.cu"),
    ],
)
def test_paths_are_read_as_ptxas_and_nvdisasm_print_them(printed, path):
    assert unescaped(printed) == path
