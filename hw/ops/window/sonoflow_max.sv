// SPDX-License-Identifier: MIT
// y = max(x0, x1, ...) in each channel, for TAPS pixels in a row of FOLD beats each.
module sonoflow_max #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned FOLD,
    int unsigned TAPS,
    bit SIGNED
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES-1:0][WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (FOLD < 1 || TAPS < 1) $error("FOLD and TAPS must be positive");

    localparam logic [WIDTH-1:0] SIGN = WIDTH'(SIGNED) << (WIDTH - 1);

    logic [(FOLD > 1 ? $clog2(FOLD) : 1)-1:0] beat;
    logic [(TAPS > 1 ? $clog2(TAPS) : 1)-1:0] pixel;
    logic last_beat, last_pixel;
    (* ram_style = "distributed" *) logic [LANES*WIDTH-1:0] so_far[FOLD];
    logic [LANES-1:0][WIDTH-1:0] earlier, largest;

    wire take = ivld && irdy;

    assign irdy = !ovld || ordy;
    assign earlier = so_far[beat];

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step(take), .count(beat), .last(last_beat));
    sonoflow_counter #(.N(TAPS)) pixels (.clk, .rst, .step(take && last_beat), .count(pixel), .last(last_pixel));

    for (genvar i = 0; i < LANES; i++) begin : lanes
        assign largest[i] = pixel == 0 || (idat[i] ^ SIGN) > (earlier[i] ^ SIGN) ? idat[i] : earlier[i];
    end

    always_ff @(posedge clk) begin
        if (take) so_far[beat] <= largest;
        if (irdy) odat <= largest;
        if (rst) ovld <= 0;
        else if (irdy) ovld <= ivld && last_pixel;
    end
endmodule
