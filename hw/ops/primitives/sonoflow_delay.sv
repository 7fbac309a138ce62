// SPDX-License-Identifier: MIT
// y = x as it was CYCLES cycles ago. With `rst` tied low, a long delay is a shift-register LUT.
module sonoflow_delay #(
    int unsigned WIDTH,
    int unsigned CYCLES
) (
    input  logic clk,
    input  logic rst,

    input  logic [WIDTH-1:0] x,
    output logic [WIDTH-1:0] y
);
    if (WIDTH == 0) $error("WIDTH must not be 0");

    if (CYCLES == 0) begin : none
        assign y = x;
    end else begin : some
        logic [CYCLES-1:0][WIDTH-1:0] line;

        always_ff @(posedge clk) line <= rst ? '0 : (CYCLES * WIDTH)'({line, x});
        assign y = line[CYCLES-1];
    end
endmodule
