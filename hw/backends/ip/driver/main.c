/* SPDX-License-Identifier: MIT */
/* An example: what a scanner's firmware does at start-up, and when the operator changes something. */

#include <stdio.h>

#include "sonoflow.h"

#define CORE_ADDRESS 0x43C00000u /* as Vivado's address editor shows it */

static sonoflow_core core;

static bool succeeded(sonoflow_result result)
{
    if (result != SONOFLOW_OK) {
        printf("sonoflow: %s\n", sonoflow_explain(result));
    }
    return result == SONOFLOW_OK;
}

static void send_test_frame(void *context)
{
    (void)context;
    /* Here, have your frame buffer's DMA send drivers/test_frame.bin to the core, once. */
}

/* The operator has chosen an organ, whose preset file lies in flash or has been read into memory. */
void on_preset(const void *file, size_t bytes)
{
    if (succeeded(sonoflow_load_preset(&core, file, bytes))) {
        printf("sonoflow: loaded %s. %s\n", sonoflow_preset_name(file), sonoflow_preset_note(file));
    }
}

/* The operator has changed the depth. Call this before the beamformer starts its first frame of that size. */
void on_depth(uint32_t samples_in_a_line)
{
    succeeded(sonoflow_set_size(&core, samples_in_a_line, core.input.height));
}

int main(void)
{
    sonoflow_status status;
    if (!succeeded(sonoflow_open(&core, CORE_ADDRESS))) {
        return 1;
    }
    if (!succeeded(sonoflow_self_test(&core, SONOFLOW_TEST_FRAME_CRC, send_test_frame, NULL))) {
        return 1;
    }
    if (core.features & SONOFLOW_FEATURE_STRENGTH) {
        succeeded(sonoflow_set_strength(&core, SONOFLOW_FULL_STRENGTH * 3 / 4));
    }
    sonoflow_get_status(&core, &status);
    printf("sonoflow: build %08lx has given %lu frames\n", (unsigned long)core.build_id,
           (unsigned long)status.frames_out);
    if (status.framing_error) {
        puts("sonoflow: a line or a frame had the wrong length");
        sonoflow_clear_error(&core);
    }
    return 0;
}
