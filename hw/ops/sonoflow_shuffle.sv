// y[i] = x[ORDER[i]], for a whole pixel in each beat.
module sonoflow_shuffle #(
    int unsigned LANES,
    int unsigned WIDTH,
    bit [LANES-1:0][15:0] ORDER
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
    for (genvar i = 0; i < LANES; i++) begin : lanes
        assign odat[i] = idat[ORDER[i]];
    end
    assign ovld = ivld;
    assign irdy = ordy;
endmodule
