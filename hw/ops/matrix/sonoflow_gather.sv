// SPDX-License-Identifier: MIT
// Regroups each vector of LENGTH values from LANES a beat to SIMD a beat, where SIMD does not divide LENGTH.
// The last beat is filled up with zeros. A FIFO holds a whole vector, so that it can be taken in one burst.
module sonoflow_gather #(
    int unsigned WIDTH,
    int unsigned LENGTH,
    int unsigned LANES,
    int unsigned SIMD
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [SIMD*WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LENGTH % LANES != 0 || SIMD % LANES != 0) $error("%0d lanes must divide %0d and %0d", LANES, LENGTH, SIMD);
    if (LENGTH % SIMD == 0) $error("SIMD %0d divides %0d, so there is nothing to fill", SIMD, LENGTH);

    localparam int unsigned FOLDS = LENGTH / SIMD + 1;

    logic filling, has_room, last_value, last_zero, joined_valid, joined_ready;
    logic [SIMD*WIDTH-1:0] joined;
    wire take = ivld && irdy;
    wire fill = filling && has_room;

    assign irdy = has_room && !filling;

    sonoflow_counter #(.N(LENGTH / LANES)) values (.clk, .rst, .step(take), .count(), .last(last_value));
    sonoflow_counter #(.N((FOLDS * SIMD - LENGTH) / LANES)) zeros (.clk, .rst, .step(fill), .count(), .last(last_zero));

    always_ff @(posedge clk) begin
        if (rst || (fill && last_zero)) filling <= 0;
        else if (take && last_value) filling <= 1;
    end

    sonoflow_convert #(.WIDTH_IN(LANES * WIDTH), .WIDTH_OUT(SIMD * WIDTH)) joiner (
        .clk, .rst, .idat(filling ? '0 : idat), .ivld(filling || ivld), .irdy(has_room),
        .odat(joined), .ovld(joined_valid), .ordy(joined_ready)
    );
    sonoflow_fifo #(.WIDTH(SIMD * WIDTH), .DEPTH(FOLDS + 4), .IN_BRAM(0)) queue (
        .clk, .rst, .idat(joined), .ivld(joined_valid), .irdy(joined_ready), .odat, .ovld, .ordy
    );
endmodule
