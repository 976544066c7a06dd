import subprocess
import sys


def test_the_table_of_open_files_never_has_to_grow():
    program = """
import resource
from service.descriptors import make_room
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
make_room()
print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], open("/proc/self/status").read().split("FDSize:")[1].split()[0])
"""
    limit, table = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    assert limit == 1000 <= table
