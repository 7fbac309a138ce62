// SPDX-License-Identifier: MIT
// y = table[c][x] for channel c and an unsigned x. A pixel takes FOLD beats, and each lane has a file with
// the tables of its channels, one after another.
module sonoflow_table #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned FOLD,
    int unsigned RESULT_WIDTH,
    parameter STYLE = "block",
    parameter FILES = ""
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES-1:0][RESULT_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (WIDTH < 1 || WIDTH > 12) $error("WIDTH is %0d, and a table's index has 1 to 12 bits", WIDTH);

    typedef logic [$clog2(FOLD)+WIDTH-1:0] address_t;

    logic [(FOLD > 1 ? $clog2(FOLD) : 1)-1:0] beat;

    assign irdy = !ovld || ordy;

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step(ivld && irdy), .count(beat), .last());

    always_ff @(posedge clk) ovld <= !rst && (irdy ? ivld : ovld);

    for (genvar lane = 0; lane < LANES; lane++) begin : lanes
        sonoflow_memory #(.DEPTH(FOLD << WIDTH), .WIDTH(RESULT_WIDTH), .FILES(FILES), .NUMBER(lane), .STYLE(STYLE)) entries (
            .clk, .store(1'b0), .target('0), .new_row('0),
            .enable(irdy), .address(address_t'({beat, idat[lane]})), .row(odat[lane])
        );
    end
endmodule
