// SPDX-License-Identifier: MIT
// For each pixel, passes BEATS[0] beats of input 0, then BEATS[1] of input 1, and so on.
module sonoflow_concat #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned INPUTS,
    bit [INPUTS-1:0][15:0] BEATS
) (
    input  logic clk,
    input  logic rst,

    input  logic [INPUTS-1:0][LANES*WIDTH-1:0] idat,
    input  logic [INPUTS-1:0] ivld,
    output logic [INPUTS-1:0] irdy,

    output logic [LANES*WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (INPUTS < 2) $error("INPUTS is %0d, and must be 2 or more", INPUTS);

    logic [INPUTS-1:0] turn;  // one-hot
    logic [INPUTS-1:0] last;

    assign irdy = ordy ? turn : '0;
    assign ovld = |(ivld & turn);

    always_comb begin
        odat = '0;
        for (int i = 0; i < INPUTS; i++) odat |= turn[i] ? idat[i] : '0;
    end

    for (genvar i = 0; i < INPUTS; i++) begin : inputs
        sonoflow_counter #(.N(32'(BEATS[i]))) beat (.clk, .rst, .step(ivld[i] && irdy[i]), .count(), .last(last[i]));
    end

    always_ff @(posedge clk) begin
        if (rst) turn <= 1;
        else if (|(ivld & irdy & last)) turn <= {turn[INPUTS-2:0], turn[INPUTS-1]};
    end
endmodule
