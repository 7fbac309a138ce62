// SPDX-License-Identifier: MIT
// Every output carries every input beat. An output may take a beat while the others still wait.
module sonoflow_fork #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned OUTPUTS
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [OUTPUTS-1:0][LANES*WIDTH-1:0] odat,
    output logic [OUTPUTS-1:0] ovld,
    input  logic [OUTPUTS-1:0] ordy
);
    if (OUTPUTS < 2) $error("OUTPUTS is %0d, and must be 2 or more", OUTPUTS);

    logic [OUTPUTS-1:0] taken;

    assign odat = {OUTPUTS{idat}};
    assign ovld = ivld ? ~taken : '0;
    assign irdy = &(taken | ordy);

    always_ff @(posedge clk) begin
        if (rst || irdy) taken <= '0;
        else if (ivld) taken <= taken | ordy;
    end
endmodule
