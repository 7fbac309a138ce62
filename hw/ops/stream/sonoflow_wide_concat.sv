// SPDX-License-Identifier: MIT
// Puts the CHANNELS[0] channels of input 0, then the CHANNELS[1] of input 1, and so on, side by side.
// A beat of every input has the same number of whole pixels, and `idat` has one input after another.
module sonoflow_wide_concat #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned INPUTS,
    bit [INPUTS-1:0][15:0] CHANNELS
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic [INPUTS-1:0] ivld,
    output logic [INPUTS-1:0] irdy,

    output logic [LANES-1:0][WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    function automatic int unsigned channels_before(int unsigned port);
        int unsigned total = 0;
        for (int i = 0; i < port; i++) total += 32'(CHANNELS[i]);
        return total;
    endfunction

    localparam int unsigned TOTAL = channels_before(INPUTS), PIXELS = LANES / TOTAL;

    if (LANES % TOTAL != 0) $error("LANES is %0d, which is not whole pixels of %0d channels", LANES, TOTAL);

    assign ovld = &ivld;
    assign irdy = {INPUTS{ovld && ordy}};

    for (genvar port = 0; port < INPUTS; port++) begin : inputs
        localparam int unsigned FIRST = channels_before(port), COUNT = 32'(CHANNELS[port]);
        for (genvar pixel = 0; pixel < PIXELS; pixel++) begin : pixels
            assign odat[pixel*TOTAL+FIRST+:COUNT] = idat[PIXELS*FIRST+pixel*COUNT+:COUNT];
        end
    end
endmodule
