/* A GenTL producer over Aravis: as much of the standard as harvesters needs for GigE Vision cameras.
 * One interface, one stream a camera, no chunks, and no event but "new buffer".
 * With RIG_TICKS_ONLY in the environment, it gives timestamps in ticks only, as producers before GenTL 1.4 do. */

#include <arv.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdint.h>
#include <string.h>

/* ---- The standard's numbers ---- */

typedef int32_t Status;
enum {
    OK = 0, NOT_IMPLEMENTED = -1003, ACCESS_DENIED = -1005, INVALID_HANDLE = -1006, INVALID_ID = -1007,
    IO_ERROR = -1010, TIMEOUT = -1011, NOT_AVAILABLE = -1014, BUFFER_TOO_SMALL = -1016, INVALID_INDEX = -1017,
};
enum { TYPE_STRING = 1, TYPE_INT32 = 5, TYPE_UINT32, TYPE_UINT64 = 8, TYPE_POINTER = 10, TYPE_BOOL, TYPE_SIZE };
enum { TL_TYPE = 4, TL_CHAR_ENCODING = 8, TL_VERSION_MAJOR, TL_VERSION_MINOR };
enum { INTERFACE_TL_TYPE = 2 };
enum {
    DEVICE_ID, DEVICE_VENDOR, DEVICE_MODEL, DEVICE_TL_TYPE, DEVICE_DISPLAY_NAME, DEVICE_ACCESS_STATUS,
    DEVICE_USER_NAME, DEVICE_SERIAL,
};
enum { PORT_TL_TYPE = 3, PORT_LITTLE_ENDIAN = 5, PORT_BIG_ENDIAN, PORT_READABLE, PORT_WRITABLE, PORT_ABSENT, PORT_MISSING };
enum { URL_TEXT = 0 };
enum { EVENT_NEW_BUFFER = 1 };
enum { EVENT_TYPE = 0, EVENT_SIZE_MAX = 3, EVENT_DATA_SIZE_MAX };
enum {
    STREAM_ID = 0, STREAM_ANNOUNCED = 3, STREAM_IS_GRABBING = 8, STREAM_DEFINES_PAYLOAD_SIZE, STREAM_TL_TYPE,
    STREAM_MIN_BUFFERS = 12,
};
enum {
    BUFFER_BASE, BUFFER_SIZE, BUFFER_USER_POINTER, BUFFER_TICKS, BUFFER_IS_INCOMPLETE = 7, BUFFER_TL_TYPE,
    BUFFER_WIDTH = 10, BUFFER_HEIGHT, BUFFER_PADDING_X = 14, BUFFER_PADDING_Y, BUFFER_FRAME_ID,
    BUFFER_PAYLOAD_TYPE = 19, BUFFER_PIXEL_FORMAT, BUFFER_TIMESTAMP_NS = 28, BUFFER_HAS_CHUNKS = 30,
};
enum { ACCESS_READ_WRITE = 1, PAYLOAD_IMAGE = 1 };

/* ---- Handles ---- */

typedef struct {
    void *memory, *user_pointer;
    size_t size;
    ArvBuffer *frame;
    gboolean is_queued;
} Buffer;

/* One handle stands for a device, its stream and that stream's event. */
typedef struct Device Device;
struct Device {
    Device *remote; /* NULL. A Port starts with the same field, so that a device can serve as its own, empty, port. */
    struct Port { Device *remote; } camera_port;
    char *id;
    ArvDevice *camera;
    ArvStream *stream;
    GPtrArray *buffers;
    guint64 ticks_per_s;
};
typedef struct Port Port;

static Port the_system, the_interface;

/* ---- Errors and answers ---- */

static __thread Status last_status;
static __thread char last_message[256];

static Status fail(Status status, const char *message) {
    g_strlcpy(last_message, message, sizeof last_message);
    return last_status = status;
}

static Status outcome(GError *error) {
    if (!error) return OK;
    fail(IO_ERROR, error->message);
    g_error_free(error);
    return IO_ERROR;
}

/* Every Get...Info function ends in these parameters. Without `out`, the caller asks for the size alone. */
#define QUERY int32_t what, int32_t *type, void *out, size_t *size
#define ANSWER(code, c_type, value) answer(type, out, size, code, &(c_type){value}, sizeof(c_type))
#define ANSWER_BOOL(value) ANSWER(TYPE_BOOL, uint8_t, value)
#define ANSWER_SIZE(value) ANSWER(TYPE_SIZE, size_t, value)
#define ANSWER_UINT64(value) ANSWER(TYPE_UINT64, uint64_t, value)
#define ANSWER_TEXT(value) answer_text(type, out, size, value)
#define NO_ANSWER fail(NOT_AVAILABLE, __func__)

static Status answer(int32_t *type, void *out, size_t *size, int32_t code, const void *value, size_t length) {
    if (out && *size < length) return fail(BUFFER_TOO_SMALL, "the answer does not fit");
    if (out) memcpy(out, value, length);
    if (type) *type = code;
    *size = length;
    return OK;
}

static Status answer_text(int32_t *type, void *out, size_t *size, const char *text) {
    return answer(type, out, size, TYPE_STRING, text, strlen(text) + 1);
}

Status GCGetLastError(Status *status, char *out, size_t *size) {
    *status = last_status;
    return answer_text(NULL, out, size, last_message);
}

/* ---- What must be exported, but has no work here ---- */

#define NOTHING_TO_DO(name) Status name() { return OK; }
#define UNSUPPORTED(name) Status name() { return fail(NOT_IMPLEMENTED, #name); }

NOTHING_TO_DO(GCCloseLib)
NOTHING_TO_DO(GCUnregisterEvent)
NOTHING_TO_DO(TLClose)
NOTHING_TO_DO(IFClose)
NOTHING_TO_DO(EventFlush)
NOTHING_TO_DO(EventKill)
UNSUPPORTED(GCReadPortStacked)
UNSUPPORTED(GCWritePortStacked)
UNSUPPORTED(EventGetDataInfo)
UNSUPPORTED(DSAllocAndAnnounceBuffer)
UNSUPPORTED(DSGetBufferChunkData)
UNSUPPORTED(DSGetBufferPartInfo)
UNSUPPORTED(DSGetNumBufferParts)
UNSUPPORTED(DSAnnounceCompositeBuffer)
UNSUPPORTED(DSGetNumFlows)
UNSUPPORTED(DSGetFlowInfo)
UNSUPPORTED(DSGetNumBufferSegments)
UNSUPPORTED(DSGetBufferSegmentInfo)

/* ---- The system and its interface ---- */

Status GCInitLib(void) {
    arv_disable_interface("USB3Vision");
    return OK;
}

Status GCGetInfo(QUERY) {
    switch (what) {
    case TL_TYPE: return ANSWER_TEXT("GEV");
    case TL_CHAR_ENCODING: return ANSWER(TYPE_INT32, int32_t, 0);
    case TL_VERSION_MAJOR: return ANSWER(TYPE_UINT32, uint32_t, 1);
    case TL_VERSION_MINOR: return ANSWER(TYPE_UINT32, uint32_t, 5);
    default: return ANSWER_TEXT("rig");
    }
}

Status TLOpen(Port **system) { *system = &the_system; return OK; }
Status TLGetInfo(Port *system, QUERY) { return GCGetInfo(what, type, out, size); }
Status TLUpdateInterfaceList(Port *system, uint8_t *changed, uint64_t timeout_ms) { if (changed) *changed = 0; return OK; }
Status TLGetNumInterfaces(Port *system, uint32_t *count) { *count = 1; return OK; }
Status TLGetInterfaceID(Port *system, uint32_t index, char *out, size_t *size) { return answer_text(NULL, out, size, "lo"); }
Status TLOpenInterface(Port *system, const char *id, Port **interface) { *interface = &the_interface; return OK; }
Status IFGetParentTL(Port *interface, Port **system) { return TLOpen(system); }
Status IFGetInfo(Port *interface, QUERY) { return ANSWER_TEXT(what == INTERFACE_TL_TYPE ? "GEV" : "lo"); }
Status TLGetInterfaceInfo(Port *system, const char *id, QUERY) { return IFGetInfo(&the_interface, what, type, out, size); }

/* ---- Discovery ---- */

static gboolean only_loopback_is_up(void) {
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0) return FALSE;
    struct ifaddrs *each = all;
    while (each && (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) each = each->ifa_next;
    gboolean found_none = each == NULL;
    freeifaddrs(all);
    return found_none;
}

Status IFUpdateDeviceList(Port *interface, uint8_t *changed, uint64_t timeout_ms) {
    if (!only_loopback_is_up()) return fail(ACCESS_DENIED, "the rig broadcasts only in a network namespace of its own");
    arv_update_device_list();
    if (changed) *changed = 1;
    return OK;
}

Status IFGetNumDevices(Port *interface, uint32_t *count) { *count = arv_get_n_devices(); return OK; }

Status IFGetDeviceID(Port *interface, uint32_t index, char *out, size_t *size) {
    if (index >= arv_get_n_devices()) return fail(INVALID_INDEX, "no such device");
    return answer_text(NULL, out, size, arv_get_device_id(index));
}

Status IFGetDeviceInfo(Port *interface, const char *id, QUERY) {
    unsigned index = 0;
    while (index < arv_get_n_devices() && strcmp(id, arv_get_device_id(index)) != 0) index++;
    if (index == arv_get_n_devices()) return fail(INVALID_ID, id);
    switch (what) {
    case DEVICE_ID:
    case DEVICE_DISPLAY_NAME: return ANSWER_TEXT(id);
    case DEVICE_VENDOR: return ANSWER_TEXT(arv_get_device_vendor(index));
    case DEVICE_MODEL: return ANSWER_TEXT(arv_get_device_model(index));
    case DEVICE_SERIAL: return ANSWER_TEXT(arv_get_device_serial_nbr(index));
    /* Aravis does not list user names, so the rig's camera repeats its own in this field. */
    case DEVICE_USER_NAME: return ANSWER_TEXT(arv_get_device_manufacturer_info(index));
    case DEVICE_TL_TYPE: return ANSWER_TEXT("GEV");
    case DEVICE_ACCESS_STATUS: return ANSWER(TYPE_INT32, int32_t, ACCESS_READ_WRITE);
    default: return NO_ANSWER;
    }
}

/* ---- Devices ---- */

Status IFOpenDevice(Port *interface, const char *id, int32_t access, Device **opened) {
    GError *error = NULL;
    ArvDevice *camera = arv_open_device(id, &error);
    if (!camera) return error ? outcome(error) : fail(INVALID_ID, id);
    ArvGvDevice *gige = ARV_GV_DEVICE(camera);
    if (!arv_gv_device_is_controller(gige)) {
        g_object_unref(camera);
        return fail(ACCESS_DENIED, "another client controls the camera");
    }
    arv_gv_device_set_stream_options(gige, ARV_GV_STREAM_OPTION_PACKET_SOCKET_DISABLED);
    /* Left alone, Aravis would repair the packet sizes that tests get wrong on purpose. */
    arv_gv_device_set_packet_size_adjustment(gige, ARV_GV_PACKET_SIZE_ADJUSTMENT_NEVER);

    Device *device = *opened = g_new0(Device, 1);
    device->camera_port.remote = device;
    device->id = g_strdup(id);
    device->camera = camera;
    device->buffers = g_ptr_array_new();
    device->ticks_per_s = arv_gv_device_get_timestamp_tick_frequency(gige, NULL);
    return OK;
}

/* The Device itself stays allocated, since harvesters still asks about handles that it has closed. */
Status DevClose(Device *device) {
    g_clear_object(&device->stream);
    g_clear_object(&device->camera);
    return OK;
}

Status DevGetInfo(Device *device, QUERY) { return IFGetDeviceInfo(&the_interface, device->id, what, type, out, size); }
Status DevGetParentIF(Device *device, Port **interface) { *interface = &the_interface; return OK; }
Status DevGetPort(Device *device, Port **port) { *port = &device->camera_port; return OK; }
Status DevGetNumDataStreams(Device *device, uint32_t *count) { *count = 1; return OK; }
Status DevGetDataStreamID(Device *device, uint32_t index, char *out, size_t *size) { return answer_text(NULL, out, size, "0"); }
Status DevOpenDataStream(Device *device, const char *id, Device **stream) { *stream = device; return OK; }

/* ---- Ports. Only the camera's has registers and an XML file. ---- */

Status GCGetPortInfo(Port *port, QUERY) {
    switch (what) {
    case PORT_TL_TYPE: return ANSWER_TEXT("GEV");
    case PORT_BIG_ENDIAN: case PORT_READABLE: case PORT_WRITABLE: return ANSWER_BOOL(TRUE);
    case PORT_LITTLE_ENDIAN: case PORT_ABSENT: case PORT_MISSING: return ANSWER_BOOL(FALSE);
    default: return ANSWER_TEXT("Device");
    }
}

/* harvesters asks for the port of a device that it has not opened yet, whose handle is NULL. */
static ArvDevice *camera_of(Port *port) { return port && port->remote ? port->remote->camera : NULL; }

Status GCReadPort(Port *port, uint64_t address, void *out, size_t *size) {
    if (!camera_of(port)) return NO_ANSWER;
    GError *error = NULL;
    arv_device_read_memory(camera_of(port), address, *size, out, &error);
    return outcome(error);
}

Status GCWritePort(Port *port, uint64_t address, void *bytes, size_t *size) {
    if (!camera_of(port)) return NO_ANSWER;
    GError *error = NULL;
    arv_device_write_memory(camera_of(port), address, *size, bytes, &error);
    return outcome(error);
}

Status GCGetPortURL(Port *port, char *out, size_t *size) {
    enum { FIRST_URL_REGISTER = 0x200 };
    char url[512];
    Status status = GCReadPort(port, FIRST_URL_REGISTER, url, &(size_t){sizeof url});
    return status == OK ? answer_text(NULL, out, size, url) : status;
}

Status GCGetNumPortURLs(Port *port, uint32_t *count) { *count = 1; return camera_of(port) ? OK : NO_ANSWER; }

Status GCGetPortURLInfo(Port *port, uint32_t index, QUERY) {
    if (what != URL_TEXT) return NO_ANSWER;
    if (type) *type = TYPE_STRING;
    return GCGetPortURL(port, out, size);
}

/* ---- Streams ---- */

Status DSGetParentDev(Device *stream, Device **device) { *device = stream; return OK; }

Status DSGetInfo(Device *device, QUERY) {
    switch (what) {
    case STREAM_ID: return ANSWER_TEXT("0");
    case STREAM_TL_TYPE: return ANSWER_TEXT("GEV");
    case STREAM_ANNOUNCED: return ANSWER_SIZE(device->buffers->len);
    case STREAM_IS_GRABBING: return ANSWER_BOOL(device->stream != NULL);
    case STREAM_DEFINES_PAYLOAD_SIZE: return ANSWER_BOOL(FALSE);
    case STREAM_MIN_BUFFERS: return ANSWER_SIZE(1);
    default: return NO_ANSWER;
    }
}

/* The rig's camera sends a frame in one burst. Aravis would widen its socket too late for the first frame, and
 * only up to net.core.rmem_max. It keeps the socket to itself, so that is found by its port. */
static void widen_socket(uint16_t port) {
    int bytes = 16 << 20;
    for (int fd = 0; fd < 1024; fd++) {
        struct sockaddr_in address;
        if (getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0) continue;
        if (address.sin_family != AF_INET || ntohs(address.sin_port) != port) continue;
        if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof bytes) != 0) /* Only real root may. */
            setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
    }
}

Status DSStartAcquisition(Device *device, int32_t flags, uint64_t frame_count) {
    GError *error = NULL;
    device->stream = arv_device_create_stream(device->camera, NULL, NULL, &error);
    if (!device->stream) return error ? outcome(error) : fail(IO_ERROR, "no stream");
    g_object_set(device->stream, "packet-resend", ARV_GV_STREAM_PACKET_RESEND_NEVER, NULL);
    widen_socket(arv_gv_stream_get_port(ARV_GV_STREAM(device->stream)));
    for (unsigned index = 0; index < device->buffers->len; index++) {
        Buffer *buffer = device->buffers->pdata[index];
        if (buffer->is_queued) arv_stream_push_buffer(device->stream, g_object_ref(buffer->frame));
    }
    return OK;
}

Status DSStopAcquisition(Device *device, int32_t flags) { g_clear_object(&device->stream); return OK; }
Status DSClose(Device *device) { return DSStopAcquisition(device, 0); }

/* ---- Buffers ---- */

Status DSAnnounceBuffer(Device *device, void *memory, size_t size, void *user_pointer, Buffer **announced) {
    Buffer *buffer = *announced = g_new0(Buffer, 1);
    *buffer = (Buffer){memory, user_pointer, size, arv_buffer_new_full(size, memory, buffer, NULL), FALSE};
    g_ptr_array_add(device->buffers, buffer);
    return OK;
}

Status DSGetBufferID(Device *device, uint32_t index, Buffer **buffer) {
    if (index >= device->buffers->len) return fail(INVALID_INDEX, "no such buffer");
    *buffer = device->buffers->pdata[index];
    return OK;
}

Status DSQueueBuffer(Device *device, Buffer *buffer) {
    if (!g_ptr_array_find(device->buffers, buffer, NULL) || buffer->is_queued)
        return fail(INVALID_HANDLE, "the buffer is unknown, or queued already");
    buffer->is_queued = TRUE;
    if (device->stream) arv_stream_push_buffer(device->stream, g_object_ref(buffer->frame));
    return OK;
}

Status DSFlushQueue(Device *device, int32_t operation) {
    if (device->stream) return fail(NOT_IMPLEMENTED, "stop the stream first");
    for (unsigned index = 0; index < device->buffers->len; index++)
        ((Buffer *)device->buffers->pdata[index])->is_queued = FALSE;
    return OK;
}

Status DSRevokeBuffer(Device *device, Buffer *buffer, void **memory, void **user_pointer) {
    if (!g_ptr_array_remove(device->buffers, buffer)) return fail(INVALID_HANDLE, "the buffer is unknown");
    if (memory) *memory = buffer->memory;
    if (user_pointer) *user_pointer = buffer->user_pointer;
    g_object_unref(buffer->frame);
    g_free(buffer);
    return OK;
}

static Status image_info(ArvBuffer *frame, QUERY) {
    int padding_x, padding_y;
    arv_buffer_get_image_padding(frame, &padding_x, &padding_y);
    switch (what) {
    case BUFFER_PAYLOAD_TYPE: return ANSWER_SIZE(PAYLOAD_IMAGE);
    case BUFFER_PIXEL_FORMAT: return ANSWER_UINT64(arv_buffer_get_image_pixel_format(frame));
    case BUFFER_WIDTH: return ANSWER_SIZE(arv_buffer_get_image_width(frame));
    case BUFFER_HEIGHT: return ANSWER_SIZE(arv_buffer_get_image_height(frame));
    case BUFFER_PADDING_X: return ANSWER_SIZE(padding_x);
    case BUFFER_PADDING_Y: return ANSWER_SIZE(padding_y);
    default: return NO_ANSWER;
    }
}

Status DSGetBufferInfo(Device *device, Buffer *buffer, QUERY) {
    gboolean is_whole = arv_buffer_get_status(buffer->frame) == ARV_BUFFER_STATUS_SUCCESS;
    guint64 timestamp_ns = arv_buffer_get_timestamp(buffer->frame);
    switch (what) {
    case BUFFER_BASE: return ANSWER(TYPE_POINTER, void *, buffer->memory);
    case BUFFER_USER_POINTER: return ANSWER(TYPE_POINTER, void *, buffer->user_pointer);
    case BUFFER_SIZE: return ANSWER_SIZE(buffer->size);
    case BUFFER_TL_TYPE: return ANSWER_TEXT("GEV");
    case BUFFER_IS_INCOMPLETE: return ANSWER_BOOL(!is_whole);
    case BUFFER_HAS_CHUNKS: return ANSWER_BOOL(FALSE);
    case BUFFER_FRAME_ID: return ANSWER_UINT64(arv_buffer_get_frame_id(buffer->frame));
    case BUFFER_TICKS: return ANSWER_UINT64(timestamp_ns / (1000000000 / device->ticks_per_s));
    case BUFFER_TIMESTAMP_NS: return g_getenv("RIG_TICKS_ONLY") ? NO_ANSWER : ANSWER_UINT64(timestamp_ns);
    default: return is_whole ? image_info(buffer->frame, what, type, out, size) : NO_ANSWER;
    }
}

/* ---- The "new buffer" event ---- */

typedef struct { Buffer *buffer; void *user_pointer; } NewBuffer;

Status GCRegisterEvent(Device *stream, int32_t event_type, Device **event) {
    if (event_type != EVENT_NEW_BUFFER) return fail(NOT_IMPLEMENTED, "no such event");
    *event = stream;
    return OK;
}

Status EventGetInfo(Device *device, QUERY) {
    switch (what) {
    case EVENT_TYPE: return ANSWER(TYPE_INT32, int32_t, EVENT_NEW_BUFFER);
    case EVENT_SIZE_MAX: case EVENT_DATA_SIZE_MAX: return ANSWER_SIZE(sizeof(NewBuffer));
    default: return NO_ANSWER;
    }
}

Status EventGetData(Device *device, void *out, size_t *size, uint64_t timeout_ms) {
    ArvBuffer *frame = device->stream ? arv_stream_timeout_pop_buffer(device->stream, timeout_ms * 1000) : NULL;
    if (!frame) return fail(TIMEOUT, "no frame");
    Buffer *buffer = (Buffer *)arv_buffer_get_user_data(frame);
    buffer->is_queued = FALSE;
    g_object_unref(frame); /* The reference that the stream held. */
    return answer(NULL, out, size, 0, &(NewBuffer){buffer, buffer->user_pointer}, sizeof(NewBuffer));
}
