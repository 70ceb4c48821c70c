# One library a folder. A folder includes only folders above it in this list; tests/integration/test_tree.py checks that.
etcdboot_library(observe observe USES cluster supervisor)
etcdboot_library(decide decide USES observe)
etcdboot_library(engine engine USES decide)
etcdboot_library(operations operations USES engine)
etcdboot_library(commands commands USES operations)
