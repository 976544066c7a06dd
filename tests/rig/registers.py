"""The fake camera's memory, and the GenICam XML that describes it."""

import socket
from enum import IntEnum

from tests.rig.sensor import PIXEL_FORMATS

TICKS_PER_S = 125_000_000
TRIGGER_SOURCES = {"Line0": 0, "Software": 1}
XML_ADDRESS = 0x10000


class Register(IntEnum):
    # GigE Vision fixes these addresses.
    VERSION = 0x0000
    MAC_LOW = 0x000C
    IP_ADDRESS = 0x0024
    VENDOR = 0x0048
    MODEL = 0x0068
    VENDOR_INFO = 0x00A8
    SERIAL = 0x00D8
    USER_NAME = 0x00E8
    XML_URL = 0x0200
    STREAM_COUNT = 0x0904
    HEARTBEAT_TIMEOUT_MS = 0x0938
    TICKS_PER_S = 0x0940
    PRIVILEGE = 0x0A00
    STREAM_PORT = 0x0D00
    PACKET_BYTES = 0x0D04
    STREAM_ADDRESS = 0x0D18
    # These are the camera's own.
    WIDTH = 0xA000
    HEIGHT = 0xA004
    PIXEL_FORMAT = 0xA008
    PAYLOAD_BYTES = 0xA00C
    ACQUIRING = 0xA010
    FRAME_RATE = 0xA014
    EXPOSURE_US = 0xA018
    TRIGGER_SELECTOR = 0xA01C
    TRIGGER_MODE = 0xA020
    TRIGGER_SOURCE = 0xA024
    TRIGGER_SOFTWARE = 0xA028
    GAIN_RAW = 0xA02C


class Memory:
    def __init__(self, setup):
        xml = _describe(setup).encode()
        xml += b" " * (-len(xml) % 4)  # GVCP reads whole words.
        self.bytes = bytearray(XML_ADDRESS) + xml
        for register, text in _texts(setup, len(xml)).items():
            self.bytes[register : register + len(text)] = text.encode()
        for register, value in _power_up_values(setup).items():
            self[register] = value

    def __getitem__(self, address):
        return int.from_bytes(self.bytes[address : address + 4])

    def __setitem__(self, address, value):
        self.bytes[address : address + 4] = value.to_bytes(4)


def _texts(setup, xml_bytes):
    return {
        Register.VENDOR: "Flawline",
        Register.MODEL: "Rig",
        Register.SERIAL: setup.serial[:15],
        Register.USER_NAME: setup.user_name[:15],
        Register.VENDOR_INFO: setup.user_name[:15],
        Register.XML_URL: f"Local:rig.xml;{XML_ADDRESS:x};{xml_bytes:x}",
    }


def _power_up_values(setup):
    address = int.from_bytes(socket.inet_aton(setup.address))
    return {
        Register.VERSION: 0x0001_0002,
        Register.MAC_LOW: address,
        Register.IP_ADDRESS: address,
        Register.STREAM_COUNT: 1,
        Register.HEARTBEAT_TIMEOUT_MS: 3000,
        Register.TICKS_PER_S: TICKS_PER_S,
        Register.PACKET_BYTES: 1500,
        Register.WIDTH: setup.size[0],
        Register.HEIGHT: setup.size[1],
        Register.PIXEL_FORMAT: PIXEL_FORMATS[setup.pixel_format],
        Register.FRAME_RATE: setup.frames_per_s,
        Register.EXPOSURE_US: 20,
    }


def _describe(setup):
    width, height = setup.size
    features = {
        "Width": _integer(Register.WIDTH, 12, width, step=4 if width % 4 == 0 else 1),
        "Height": _integer(Register.HEIGHT, 3, height),
        "PixelFormat": _enumeration(Register.PIXEL_FORMAT, PIXEL_FORMATS),
        "PayloadSize": _integer(Register.PAYLOAD_BYTES, 0, 2**31),
        "AcquisitionStart": _command(Register.ACQUIRING, 1),
        "AcquisitionStop": _command(Register.ACQUIRING, 0),
        "AcquisitionFrameRate": _float(Register.FRAME_RATE, 1, 100_000),
        "ExposureTimeAbs": _float(Register.EXPOSURE_US, 20, 500_000),  # The old name, as many cameras have it.
        "GainRaw": _integer(Register.GAIN_RAW, 0, 500),
        "TriggerSelector": _enumeration(Register.TRIGGER_SELECTOR, {"AcquisitionStart": 0, "FrameStart": 1}),
        "TriggerMode": _enumeration(Register.TRIGGER_MODE, {"Off": 0, "On": 1}),
        "TriggerSource": _enumeration(Register.TRIGGER_SOURCE, TRIGGER_SOURCES),
        "TriggerSoftware": _command(Register.TRIGGER_SOFTWARE, 1),
        "GevSCPSPacketSize": _integer(Register.PACKET_BYTES, 576, 16_000),
        "GevSCPHostPort": _integer(Register.STREAM_PORT, 0, 65_535),
        "GevTimestampTickFrequency": _integer(Register.TICKS_PER_S, 0, 2**31),
    }
    return f"""<?xml version="1.0"?>
<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" VendorName="Flawline" ModelName="Rig"
    StandardNameSpace="GEV" SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0"
    MajorVersion="1" MinorVersion="0" SubMinorVersion="0"
    ProductGuid="f1a011e0-0000-4000-8000-000000000001" VersionGuid="f1a011e0-0000-4000-8000-000000000002">
  <Category Name="Root">{"".join(f"<pFeature>{name}</pFeature>" for name in features)}</Category>
  {"".join(f'<{kind} Name="{name}">{body}</{kind}>' for name, (kind, body) in features.items())}
  {"".join(_register(register) for register in Register)}
  <Port Name="Device"/>
</RegisterDescription>"""


def _register(register):
    # As on real cameras, GenApi may cache values, and then answers for a camera that is gone.
    caching = "NoCache" if register in (Register.PAYLOAD_BYTES, Register.TRIGGER_SOFTWARE) else "WriteThrough"
    return (
        f'<IntReg Name="{register.name}"><Address>{register.value}</Address><Length>4</Length>'
        f"<AccessMode>RW</AccessMode><pPort>Device</pPort><Cachable>{caching}</Cachable>"
        "<Sign>Unsigned</Sign><Endianess>BigEndian</Endianess></IntReg>"
    )


def _integer(register, lowest, highest, step=1):
    return "Integer", f"<pValue>{register.name}</pValue><Min>{lowest}</Min><Max>{highest}</Max><Inc>{step}</Inc>"


def _float(register, lowest, highest):
    return "Float", f"<pValue>{register.name}</pValue><Min>{lowest}</Min><Max>{highest}</Max>"


def _enumeration(register, values):
    entries = "".join(f'<EnumEntry Name="{name}"><Value>{value}</Value></EnumEntry>' for name, value in values.items())
    return "Enumeration", f"{entries}<pValue>{register.name}</pValue>"


def _command(register, value):
    return "Command", f"<pValue>{register.name}</pValue><CommandValue>{value}</CommandValue>"
