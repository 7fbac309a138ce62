/* SPDX-License-Identifier: MIT */
/* The driver of a sonoflow core. sonoflow.h describes each function. */

#include "sonoflow.h"

#define DEFAULT_PATIENCE_CYCLES 200000000u /* two seconds at 100 MHz */

/* Where a preset file's parts begin. Every number is a little-endian uint32_t. */
enum {
    AT_SIGNATURE = 0,
    AT_FORMAT = 4,
    AT_HARDWARE_ID = 8,
    AT_WORD_COUNT = 12,
    AT_WORDS_CRC = 16,
    AT_NAME = 20,
    AT_HEADER_CRC = AT_NAME + SONOFLOW_PRESET_NAME_BYTES,
    AT_WORDS = AT_HEADER_CRC + 4
};

/* From this format on, the words are followed by a checksum and a note, which ends with a zero. */
#define FORMAT_WITH_NOTE 2u

static uint32_t read_memory(void *base, uint32_t offset)
{
    return ((volatile uint32_t *)base)[offset / 4];
}

static void write_memory(void *base, uint32_t offset, uint32_t value)
{
    ((volatile uint32_t *)base)[offset / 4] = value;
}

static uint32_t get(const sonoflow_core *core, uint32_t offset)
{
    return core->bus.read(core->bus.context, offset);
}

static void put(const sonoflow_core *core, uint32_t offset, uint32_t value)
{
    core->bus.write(core->bus.context, offset, value);
}

static sonoflow_size get_size(const sonoflow_core *core, uint32_t offset)
{
    const uint32_t word = get(core, offset);
    const sonoflow_size size = {word & 0xFFFFu, word >> 16};
    return size;
}

static bool has(const sonoflow_core *core, uint32_t feature)
{
    return (core->features & feature) != 0;
}

/* Waits until these bits of a register have this value. The core's own cycle counter is the timer. It counts
 * between any two reads, so if it stands still, the core has no clock or the bus does not reach it. */
static sonoflow_result wait_until(const sonoflow_core *core, uint32_t offset, uint32_t bits, uint32_t value)
{
    const uint32_t start = get(core, SONOFLOW_REG_CYCLES);
    uint32_t now = start;
    bool late = false;
    while (!late) {
        /* The time is read first, so that a processor that was interrupted still gets one more look. */
        const uint32_t before = now;
        now = get(core, SONOFLOW_REG_CYCLES);
        if (now == before) {
            break;
        }
        late = now - start > core->patience_cycles;
        if ((get(core, offset) & bits) == value) {
            return SONOFLOW_OK;
        }
    }
    return SONOFLOW_TIMED_OUT;
}

/* Byte by byte, so that neither the file's alignment nor the processor's byte order matters. */
static uint32_t word_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* The CRC-32 of zlib and Ethernet. */
static uint32_t checksum(const uint8_t *bytes, size_t count)
{
    uint32_t crc = 0xFFFFFFFFu;
    for (size_t index = 0; index < count; index++) {
        crc ^= bytes[index];
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ ((crc & 1u) ? 0xEDB88320u : 0u);
        }
    }
    return ~crc;
}

static bool has_note(const uint8_t *preset)
{
    return word_at(preset + AT_FORMAT) >= FORMAT_WITH_NOTE;
}

static size_t end_of_words(const uint8_t *preset)
{
    return AT_WORDS + (size_t)word_at(preset + AT_WORD_COUNT) * 4;
}

static bool note_is_whole(const uint8_t *preset, size_t bytes)
{
    const size_t at_crc = end_of_words(preset), at_note = at_crc + 4;
    for (size_t at = at_note; at < bytes; at++) {
        if (preset[at] == 0) {
            return checksum(preset + at_note, at + 1 - at_note) == word_at(preset + at_crc);
        }
    }
    return false;
}

sonoflow_result sonoflow_open(sonoflow_core *core, uintptr_t base_address)
{
    const sonoflow_bus memory = {read_memory, write_memory, (void *)base_address};
    return sonoflow_open_bus(core, &memory);
}

sonoflow_result sonoflow_open_bus(sonoflow_core *core, const sonoflow_bus *bus)
{
    core->bus = *bus;
    core->features = 0;
    core->patience_cycles = DEFAULT_PATIENCE_CYCLES;
    if (get(core, SONOFLOW_REG_MAGIC) != SONOFLOW_MAGIC) {
        return SONOFLOW_NO_CORE;
    }
    core->build_id = get(core, SONOFLOW_REG_BUILD_ID);
    core->features = get(core, SONOFLOW_REG_FEATURES);
    core->input = get_size(core, SONOFLOW_REG_INPUT_SIZE);
    core->output = get_size(core, SONOFLOW_REG_OUTPUT_SIZE);
    const uint32_t pixel_bits = get(core, SONOFLOW_REG_PIXEL_BITS);
    core->pixel_bits = pixel_bits ? pixel_bits : 8; /* a core that lacks the register has bytes */
    return SONOFLOW_OK;
}

sonoflow_result sonoflow_set_strength(const sonoflow_core *core, uint32_t strength)
{
    if (!has(core, SONOFLOW_FEATURE_STRENGTH)) {
        return SONOFLOW_UNSUPPORTED;
    }
    if (strength > SONOFLOW_FULL_STRENGTH) {
        return SONOFLOW_BAD_VALUE;
    }
    put(core, SONOFLOW_REG_STRENGTH, strength);
    return SONOFLOW_OK;
}

sonoflow_result sonoflow_set_size(const sonoflow_core *core, uint32_t width, uint32_t height)
{
    const uint32_t word = height << 16 | width;
    if (!has(core, SONOFLOW_FEATURE_VIDEO)) {
        return SONOFLOW_UNSUPPORTED;
    }
    if (width > core->input.width || height > core->input.height) {
        return SONOFLOW_BAD_VALUE;
    }
    /* The core ignores any other size that it cannot take. */
    put(core, SONOFLOW_REG_ACTIVE_SIZE, word);
    return get(core, SONOFLOW_REG_ACTIVE_SIZE) == word ? SONOFLOW_OK : SONOFLOW_BAD_VALUE;
}

void sonoflow_get_status(const sonoflow_core *core, sonoflow_status *status)
{
    const uint32_t unusable = SONOFLOW_LOAD_DRAINING | SONOFLOW_LOAD_OPEN | SONOFLOW_LOAD_INCOMPLETE;
    status->frames_in = get(core, SONOFLOW_REG_FRAMES_IN);
    status->frames_out = get(core, SONOFLOW_REG_FRAMES_OUT);
    status->frame_cycles = get(core, SONOFLOW_REG_FRAME_CYCLES);
    status->strength =
        has(core, SONOFLOW_FEATURE_STRENGTH) ? get(core, SONOFLOW_REG_STRENGTH) : SONOFLOW_FULL_STRENGTH;
    status->size = has(core, SONOFLOW_FEATURE_VIDEO) ? get_size(core, SONOFLOW_REG_ACTIVE_SIZE) : core->input;
    status->preset_crc = get(core, SONOFLOW_REG_PRESET_CRC);
    status->enhancing = (get(core, SONOFLOW_REG_LOAD_STATUS) & unusable) == 0;
    status->framing_error = (get(core, SONOFLOW_REG_STATUS) & SONOFLOW_STATUS_FRAMING_ERROR) != 0;
}

void sonoflow_clear_error(const sonoflow_core *core)
{
    put(core, SONOFLOW_REG_STATUS, SONOFLOW_STATUS_FRAMING_ERROR);
}

sonoflow_result sonoflow_reset(const sonoflow_core *core)
{
    put(core, SONOFLOW_REG_CONTROL, SONOFLOW_CONTROL_SOFT_RESET);
    return wait_until(core, SONOFLOW_REG_CONTROL, SONOFLOW_CONTROL_SOFT_RESET, 0);
}

sonoflow_result sonoflow_self_test(const sonoflow_core *core, uint32_t expected_crc,
                                   void (*send_frame)(void *context), void *context)
{
    const uint32_t strength = get(core, SONOFLOW_REG_STRENGTH), size = get(core, SONOFLOW_REG_ACTIVE_SIZE);
    sonoflow_result result = sonoflow_reset(core);
    if (result == SONOFLOW_OK) {
        send_frame(context);
        result = wait_until(core, SONOFLOW_REG_FRAMES_OUT, 0xFFFFFFFFu, 1);
    }
    if (result == SONOFLOW_OK && get(core, SONOFLOW_REG_FRAME_CRC) != expected_crc) {
        result = SONOFLOW_WRONG_OUTPUT;
    }
    put(core, SONOFLOW_REG_STRENGTH, strength);
    put(core, SONOFLOW_REG_ACTIVE_SIZE, size);
    return result;
}

sonoflow_result sonoflow_check_preset(const sonoflow_core *core, const void *file, size_t bytes)
{
    const uint8_t *preset = (const uint8_t *)file;
    if (!has(core, SONOFLOW_FEATURE_LOADABLE)) {
        return SONOFLOW_UNSUPPORTED;
    }
    if (bytes < AT_WORDS || word_at(preset + AT_SIGNATURE) != SONOFLOW_PRESET_SIGNATURE) {
        return SONOFLOW_NOT_A_PRESET;
    }
    if (word_at(preset + AT_FORMAT) > SONOFLOW_PRESET_FORMAT) {
        return SONOFLOW_NEWER_PRESET;
    }
    if (checksum(preset, AT_HEADER_CRC) != word_at(preset + AT_HEADER_CRC) || preset[AT_HEADER_CRC - 1] != 0) {
        return SONOFLOW_DAMAGED_PRESET;
    }
    const uint32_t words = word_at(preset + AT_WORD_COUNT);
    if (word_at(preset + AT_HARDWARE_ID) != core->build_id || words != get(core, SONOFLOW_REG_PRESET_WORDS)) {
        return SONOFLOW_OTHER_HARDWARE;
    }
    if ((bytes - AT_WORDS) / 4 < words ||
        checksum(preset + AT_WORDS, (size_t)words * 4) != word_at(preset + AT_WORDS_CRC)) {
        return SONOFLOW_DAMAGED_PRESET;
    }
    return has_note(preset) && !note_is_whole(preset, bytes) ? SONOFLOW_DAMAGED_PRESET : SONOFLOW_OK;
}

sonoflow_result sonoflow_load_preset(const sonoflow_core *core, const void *file, size_t bytes)
{
    const uint8_t *preset = (const uint8_t *)file;
    sonoflow_result result = sonoflow_check_preset(core, file, bytes);
    if (result != SONOFLOW_OK) {
        return result;
    }
    put(core, SONOFLOW_REG_LOAD_START, word_at(preset + AT_HARDWARE_ID));
    result = wait_until(core, SONOFLOW_REG_LOAD_STATUS, SONOFLOW_LOAD_DRAINING, 0);
    if (result != SONOFLOW_OK) {
        put(core, SONOFLOW_REG_LOAD_FINISH, 0); /* ended before its first word, a load changes nothing */
        return result;
    }
    const uint32_t words = word_at(preset + AT_WORD_COUNT), crc = word_at(preset + AT_WORDS_CRC);
    for (uint32_t index = 0; index < words; index++) {
        put(core, SONOFLOW_REG_LOAD_DATA, word_at(preset + AT_WORDS + (size_t)index * 4));
    }
    put(core, SONOFLOW_REG_LOAD_FINISH, crc);
    /* A reset clears the faults in LOAD_STATUS, so PRESET_CRC must confirm the load. */
    const bool loaded = get(core, SONOFLOW_REG_LOAD_STATUS) == 0 && get(core, SONOFLOW_REG_PRESET_CRC) == crc;
    return loaded ? SONOFLOW_OK : SONOFLOW_LOAD_FAILED;
}

const char *sonoflow_preset_name(const void *file)
{
    return (const char *)file + AT_NAME;
}

const char *sonoflow_preset_note(const void *file)
{
    const uint8_t *preset = (const uint8_t *)file;
    return has_note(preset) ? (const char *)file + end_of_words(preset) + 4 : "";
}

const char *sonoflow_explain(sonoflow_result result)
{
    switch (result) {
    case SONOFLOW_OK:
        return "Done.";
    case SONOFLOW_NO_CORE:
        return "There is no sonoflow core at that address.";
    case SONOFLOW_UNSUPPORTED:
        return "The core was built without that feature.";
    case SONOFLOW_BAD_VALUE:
        return "The core cannot take that value.";
    case SONOFLOW_TIMED_OUT:
        return "The core did not finish in time. Check its clock and its bus, and that its source and sink run.";
    case SONOFLOW_NOT_A_PRESET:
        return "The file is not a preset.";
    case SONOFLOW_NEWER_PRESET:
        return "The preset's format is newer than this driver.";
    case SONOFLOW_DAMAGED_PRESET:
        return "The preset is damaged or cut short.";
    case SONOFLOW_OTHER_HARDWARE:
        return "The preset is for another build. Make one for this build with `sonoflow pack`.";
    case SONOFLOW_LOAD_FAILED:
        return "The preset did not reach the core whole. Load it again.";
    case SONOFLOW_WRONG_OUTPUT:
        return "The self-test failed: the core's output for the test frame is wrong.";
    }
    return "This is not a result of the sonoflow driver.";
}
