// SPDX-License-Identifier: MIT
// Says where a pixel stands when a frame's pixels are taken PIXELS at a time. `step` moves on to the next.
module sonoflow_pairing #(
    int unsigned PIXELS,
    int unsigned FRAME_PIXELS
) (
    input  logic clk,
    input  logic rst,
    input  logic step,

    output logic is_second,
    output logic is_alone  // the last of an odd number
);
    if (PIXELS != 1 && PIXELS != 2) $error("PIXELS is %0d, and must be 1 or 2", PIXELS);

    if (PIXELS == 2 && FRAME_PIXELS % 2 == 1) begin : odd
        // Pairs are counted a cycle late, which keeps that wide counter off the handshake's path.
        logic ended_pair, last_pair;

        sonoflow_counter #(.N(FRAME_PIXELS > 1 ? FRAME_PIXELS / 2 : 1)) pairs (
            .clk, .rst, .step(ended_pair), .count(), .last(last_pair)
        );

        always_ff @(posedge clk) begin
            ended_pair <= !rst && step && is_second;
            if (rst || step) begin
                is_second <= !rst && !is_second && !is_alone;
                is_alone <= FRAME_PIXELS == 1 || (!rst && is_second && last_pair);
            end
        end
    end else begin : even
        sonoflow_counter #(.N(PIXELS)) pixels (.clk, .rst, .step, .count(is_second), .last());
        assign is_alone = 0;
    end
endmodule
