/* SPDX-License-Identifier: MIT */
/* The driver of a sonoflow core. It is C99, and needs no operating system, heap, timer or C library.
 *
 * Pixels never pass through it, and the core streams without it. Call it from one thread at a time. */

#ifndef SONOFLOW_H
#define SONOFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sonoflow_registers.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SONOFLOW_OK,
    SONOFLOW_NO_CORE,
    SONOFLOW_UNSUPPORTED,
    SONOFLOW_BAD_VALUE,
    SONOFLOW_TIMED_OUT,
    SONOFLOW_NOT_A_PRESET,
    SONOFLOW_NEWER_PRESET,
    SONOFLOW_DAMAGED_PRESET,
    SONOFLOW_OTHER_HARDWARE,
    SONOFLOW_LOAD_FAILED,
    SONOFLOW_WRONG_OUTPUT
} sonoflow_result;

/* A way to the registers, for a core that is not in the processor's memory map. Offsets are in bytes. */
typedef struct {
    uint32_t (*read)(void *context, uint32_t offset);
    void (*write)(void *context, uint32_t offset, uint32_t value);
    void *context;
} sonoflow_bus;

typedef struct {
    uint32_t width, height;
} sonoflow_size;

/* Opening a core fills this in. */
typedef struct {
    sonoflow_bus bus;
    uint32_t build_id;
    uint32_t features; /* SONOFLOW_FEATURE_ bits */
    sonoflow_size input, output; /* as built */
    uint32_t patience_cycles; /* the longest wait, in the core's cycles. You may change it, up to 2^31 */
    uint32_t pixel_bits; /* above 8, a pixel takes two bytes, in test_frame.bin too */
} sonoflow_core;

typedef struct {
    uint32_t frames_in, frames_out;
    uint32_t frame_cycles; /* between the last two output frames */
    uint32_t strength;
    sonoflow_size size; /* of the incoming frames */
    uint32_t preset_crc; /* of the last whole preset, or 0 if the weights are fixed */
    bool enhancing; /* false from the start of a load until one succeeds */
    bool framing_error; /* it stays set until sonoflow_clear_error */
} sonoflow_status;

/* Identifies the core at an address, which must be mapped as device memory. It writes no register. */
sonoflow_result sonoflow_open(sonoflow_core *core, uintptr_t base_address);
sonoflow_result sonoflow_open_bus(sonoflow_core *core, const sonoflow_bus *bus);

/* From 0, an exact bypass, to SONOFLOW_FULL_STRENGTH. It applies from the next frame that starts. */
sonoflow_result sonoflow_set_strength(const sonoflow_core *core, uint32_t strength);

/* At most the built size, and whole beats wide. It applies from the next frame that starts.
 * A smaller frame takes less time. */
sonoflow_result sonoflow_set_size(const sonoflow_core *core, uint32_t width, uint32_t height);

void sonoflow_get_status(const sonoflow_core *core, sonoflow_status *status);
void sonoflow_clear_error(const sonoflow_core *core);

/* Drops the frames in the core, and goes back to full strength and the built size. The weights stay. */
sonoflow_result sonoflow_reset(const sonoflow_core *core);

/* Tests the whole core on a frame whose right output is known. Call it before live video starts.
 *
 * It resets the core and calls `send_frame`, which must send exactly one frame through your video path, with the
 * sink ready and no pixel masked. It then compares FRAME_CRC with `expected_crc`, and puts the strength and the size back.
 * For test_frame.bin and the built weights, `expected_crc` is SONOFLOW_TEST_FRAME_CRC. */
sonoflow_result sonoflow_self_test(const sonoflow_core *core, uint32_t expected_crc,
                                   void (*send_frame)(void *context), void *context);

/* Says whether a preset file is whole and fits the core, and writes no register.
 * The file may lie at any address, and `bytes` may run past its end, as a flash partition does. */
sonoflow_result sonoflow_check_preset(const sonoflow_core *core, const void *file, size_t bytes);

/* Checks a preset file, waits for the frames in the core to leave, and loads it. Video may run meanwhile.
 *
 * A file that fails the check, and SONOFLOW_TIMED_OUT, leave the weights as they were. After SONOFLOW_LOAD_FAILED
 * the core may enhance nothing until a load succeeds: frames pass unchanged if it has a strength, and are
 * dropped if it has none. */
sonoflow_result sonoflow_load_preset(const sonoflow_core *core, const void *file, size_t bytes);

/* The name, in UTF-8, inside a preset file that has passed the check. */
const char *sonoflow_preset_name(const void *file);

/* The note, in UTF-8, inside a preset file that has passed the check. It is empty unless the model failed its
 * verdict and was packed with --accept-harm. Such a preset loads like any other, so look here to refuse it. */
const char *sonoflow_preset_note(const void *file);

/* A sentence for a log. */
const char *sonoflow_explain(sonoflow_result result);

#ifdef __cplusplus
}
#endif

#endif
