// SPDX-License-Identifier: MIT
// Along one axis: is_real[k] = 0 <= window * STRIDE + k * DILATION - BEFORE < LENGTH. The others are padding.
module sonoflow_real_taps #(
    int LENGTH,
    int KERNEL,
    int STRIDE,
    int DILATION,
    int BEFORE,
    int WINDOWS,
    localparam int BITS = WINDOWS > 1 ? $clog2(WINDOWS) : 1
) (
    input  logic [BITS-1:0] window,
    input  logic [BITS-1:0] missing,  // of the WINDOWS, in a smaller frame
    input  logic first,
    input  logic last,
    output logic [KERNEL-1:0] is_real
);
    if (STRIDE < 1 || DILATION < 1) $error("STRIDE %0d and DILATION %0d must be positive", STRIDE, DILATION);

    function automatic int windows_before(int position);
        return position <= 0 ? 0 : (position + STRIDE - 1) / STRIDE;
    endfunction

    for (genvar k = 0; k < KERNEL; k++) begin : taps
        localparam int FIRST = windows_before(BEFORE - k * DILATION);
        localparam int BEYOND = windows_before(LENGTH + BEFORE - k * DILATION);

        // The common cases are spelt out, as they need no comparator.
        wire has_begun = FIRST == 0 ? 1 : FIRST == 1 ? !first : int'(window) >= FIRST;
        wire has_ended = BEYOND >= WINDOWS ? 0 : BEYOND == WINDOWS - 1 ? last : int'(window) + int'(missing) >= BEYOND;

        assign is_real[k] = has_begun && !has_ended;
    end
endmodule
