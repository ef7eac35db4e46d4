"""C's functions that take any number of arguments, which an `extern c` block cannot say."""

import platform
import sys

# Elsewhere the extra arguments go where declared ones do.
NEEDS_OWN_CONVENTION = (sys.platform, platform.machine()) == ("darwin", "arm64")

_BY_FIXED_COUNT = {
    1: "printf scanf wprintf wscanf warn warnx syscall",
    2: """fprintf sprintf dprintf asprintf fscanf sscanf fwprintf fwscanf swscanf syslog err errx
    open fcntl ioctl execl execle execlp sem_open shm_open""",
    3: "snprintf swprintf strfmon openat semctl",
}
_FIXED_COUNTS = {name: count for count, names in _BY_FIXED_COUNT.items() for name in names.split()}


def would_go_wrong(name: str, argument_count: int) -> bool:
    return NEEDS_OWN_CONVENTION and argument_count > _FIXED_COUNTS.get(name, argument_count)
