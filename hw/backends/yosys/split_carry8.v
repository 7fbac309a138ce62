// SPDX-License-Identifier: MIT
// Yosys infers CARRY4 cells for both families. An instantiated CARRY8 becomes two, to be counted and timed alike.
module CARRY8 (input CI, CI_TOP, input [7:0] DI, S, output [7:0] O, CO);
    parameter CARRY_TYPE = "SINGLE_CY8";

    CARRY4 low (.CI(CI), .CYINIT(1'b0), .DI(DI[3:0]), .S(S[3:0]), .O(O[3:0]), .CO(CO[3:0]));
    CARRY4 high (.CI(CO[3]), .CYINIT(1'b0), .DI(DI[7:4]), .S(S[7:4]), .O(O[7:4]), .CO(CO[7:4]));
endmodule
