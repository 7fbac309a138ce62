// SPDX-License-Identifier: MIT
// Keeps account of the frames in the core: how many there are, the strength that each started with, and
// whether any of them needs the weights. With BLENDS, a frame that starts while the weights are not whole
// gets the strength 0, at which the output is the input whatever the network computes.
module sonoflow_admission #(
    bit BLENDS,
    int unsigned MOST_FRAMES
) (
    input  logic clk,
    input  logic rst,

    input  logic frame_start,  // these two are pulses
    input  logic frame_out,
    output logic room,  // it falls at half of MOST_FRAMES, so a port has time to stop

    input  logic weights_whole,
    output logic weights_in_use,

    input  logic [8:0] strength,
    output logic [8:0] strength_data,
    output logic strength_valid,
    input  logic strength_ready
);
    localparam int unsigned BITS = $clog2(MOST_FRAMES);

    if (MOST_FRAMES != 1 << BITS || MOST_FRAMES < 8)
        $error("MOST_FRAMES is %0d, and must be a power of two of at least 8", MOST_FRAMES);

    // Frames leave in order, so the weights are free once the newest frame that needs them has left.
    logic [BITS-1:0] frames, frames_until_free;

    wire [BITS-1:0] next_frames = frames + BITS'(frame_start) - BITS'(frame_out);
    wire starts_with_weights = frame_start && (weights_whole || !BLENDS);

    assign room = !frames[BITS-1];
    assign weights_in_use = starts_with_weights || frames_until_free != 0;

    always_ff @(posedge clk) begin
        frames <= rst ? '0 : next_frames;
        if (rst) frames_until_free <= 0;
        else if (starts_with_weights) frames_until_free <= next_frames;
        else if (frame_out && frames_until_free != 0) frames_until_free <= frames_until_free - 1'b1;
    end

    if (BLENDS) begin : blending
        sonoflow_queue #(.WIDTH(9), .DEPTH(MOST_FRAMES)) strengths (
            .clk, .rst, .idat(weights_whole ? strength : 9'd0), .push(frame_start), .room(),
            .odat(strength_data), .ovld(strength_valid), .ordy(strength_ready)
        );
    end else begin : not_blending
        assign {strength_data, strength_valid} = '0;
    end
endmodule
