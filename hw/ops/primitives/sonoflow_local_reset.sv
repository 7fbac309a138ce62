// SPDX-License-Identifier: MIT
// The reset, a cycle later. Each node has its own copy, so that no one register drives the whole core.
module sonoflow_local_reset (
    input  logic clk,
    input  logic rst,
    output logic local_rst
);
    (* keep = "true" *) logic copy = 1;  // or Vivado would merge the copies again

    always_ff @(posedge clk) copy <= rst;
    assign local_rst = copy;
endmodule
