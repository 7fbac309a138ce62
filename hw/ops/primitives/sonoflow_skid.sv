// SPDX-License-Identifier: MIT
// Passes a stream on with no delay, and catches the one beat that is refused, so that `irdy` is a register.
module sonoflow_skid #(
    int unsigned WIDTH
) (
    input  logic clk,
    input  logic rst,

    input  logic [WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (WIDTH == 0) $error("WIDTH must not be 0");

    logic [WIDTH-1:0] caught;
    logic has_caught;  // the opposite of `irdy`, without all its loads
    wire is_refused = !rst && ovld && !ordy;

    always_ff @(posedge clk) begin
        if (irdy) caught <= idat;
        {has_caught, irdy} <= {is_refused, !is_refused};
    end

    assign odat = irdy ? idat : caught;
    assign ovld = ivld || has_caught;
endmodule
