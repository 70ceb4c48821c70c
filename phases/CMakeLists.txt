etcdboot_library(phases . USES cluster node)
