// SPDX-License-Identifier: MIT
// Holds the sizes of the frames in the core, and announces them in turn, over and over, each with its frame's
// number. The layers work on different frames at once. Each picks out the size that it needs next, so that none
// needs a queue of its own. With n frames in the core, each is announced every n + 1 cycles.
module sonoflow_announcer #(
    int unsigned WIDTH,
    localparam int unsigned NUMBER_BITS = 5  // as in sonoflow_raster. The core must hold fewer than 32 frames
) (
    input  logic clk,
    input  logic rst,

    input  logic frame_in,  // these two are pulses
    input  logic frame_out,
    input  logic [WIDTH-1:0] new_size,

    output logic [WIDTH-1:0] size,
    output logic [NUMBER_BITS-1:0] number,  // counted from the reset
    output logic valid
);
    if (WIDTH == 0) $error("WIDTH must not be 0");

    (* ram_style = "distributed" *) logic [WIDTH-1:0] sizes[2**NUMBER_BITS];
    logic [NUMBER_BITS-1:0] oldest, turn, coming;

    wire round_ends = turn == coming;

    always_ff @(posedge clk) begin
        if (frame_in) sizes[coming] <= new_size;
        {size, number} <= {sizes[turn], turn};
    end

    always_ff @(posedge clk) begin
        if (rst) begin
            {oldest, turn, coming, valid} <= '0;
        end else begin
            if (frame_in) coming <= coming + 1'b1;
            if (frame_out) oldest <= oldest + 1'b1;
            turn <= round_ends ? oldest : turn + 1'b1;
            valid <= !round_ends;
        end
    end
endmodule
