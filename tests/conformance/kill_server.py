"""A user's test: finds the device's address, connects to a server there, and kills the server."""
import ctypes
import os
import socket
import subprocess

from pyverbs import cm_enums
from pyverbs.cmid import AddrInfo, CMID
from pyverbs.qp import QPCap, QPInitAttr


class Interface(ctypes.Structure):
    pass


Interface._fields_ = [("next", ctypes.POINTER(Interface)), ("name", ctypes.c_char_p),
                      ("flags", ctypes.c_uint), ("address", ctypes.POINTER(ctypes.c_ubyte * 8))]


def address_of(name):
    entry = ctypes.POINTER(Interface)()
    assert ctypes.CDLL(None).getifaddrs(ctypes.byref(entry)) == 0
    while entry:
        interface = entry.contents
        if interface.name.decode() == name and interface.address.contents[0] == socket.AF_INET:
            return socket.inet_ntoa(bytes(interface.address.contents[4:]))
        entry = interface.next
    raise LookupError(name)


device = os.listdir("/sys/class/infiniband")[0]
address = address_of(os.listdir(f"/sys/class/infiniband/{device}/device/net")[0])
server = subprocess.Popen(["rdma_server", "-s", address, "-p", "7471"], stdout=subprocess.DEVNULL)
client = CMID(creator=AddrInfo(dst=address, dst_service="7471", port_space=cm_enums.RDMA_PS_TCP),
              qp_init_attr=QPInitAttr(cap=QPCap()))
client.connect()
print("connected to", address)

server.kill()
server.wait()
client.disconnect()
print("disconnected")
