// SPDX-License-Identifier: MIT
// y = (x * (256 - s) + r * s + 128) >> 8, where input 0 has the image x and input 1 the network's result r.
// s comes on a stream of its own, one word for each frame of BEATS beats.
module sonoflow_strength #(
    int unsigned LANES,
    int unsigned BEATS
) (
    input  logic clk,
    input  logic rst,

    input  logic [8:0] strength_data,
    input  logic strength_valid,
    output logic strength_ready,

    input  logic [1:0][LANES-1:0][7:0] idat,
    input  logic [1:0] ivld,
    output logic [1:0] irdy,

    output logic [LANES-1:0][7:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LANES == 0 || BEATS == 0) $error("A frame of %0d beats of %0d lanes is empty", BEATS, LANES);

    logic [3:0] valid;
    logic last_beat;
    wire advance = !ovld || ordy;
    wire offered = &ivld && strength_valid;
    wire take = advance && offered;

    assign ovld = valid[3];
    assign irdy = {2{take}};
    assign strength_ready = take && last_beat;

    sonoflow_counter #(.N(BEATS)) beats (.clk, .rst, .step(take), .count(), .last(last_beat));

    always_ff @(posedge clk) begin
        if (rst) valid <= '0;
        else if (advance) valid <= {valid[2:0], offered};
    end

    for (genvar i = 0; i < LANES; i++) begin : lanes
        logic [15:0] sum;
        sonoflow_mix #(.WHOLE(256)) mix (.clk, .enable(advance), .a(idat[1][i]), .b(idat[0][i]), .share(strength_data), .sum);
        assign odat[i] = sum[15:8];
    end
endmodule
