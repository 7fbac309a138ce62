// SPDX-License-Identifier: MIT
// What every testbench here runs under: each mix of an idle source and a blocked sink, then resets in
// mid-stream, then a calm in which the block must empty. The clock runs if the plusarg +NAME is given.
`define CHECK(condition) if ((condition) !== 1'b1) $fatal(1, "%m: %s", `"condition`")

module traffic #(
    parameter NAME
) (
    output bit clk,
    output bit rst = 1,
    output bit offer,  // the source may offer a beat
    output bit accept,  // the sink is ready
    output bit flat_out,  // neither has paused for a long time
    output bit calm,  // begin nothing new
    output bit over  // high for the last cycle
);
    localparam int PHASE_CYCLES = 3000;
    localparam int IDLE[8] = '{0, 50, 0, 90, 30, 10, 10, 0}, BLOCKED[8] = '{0, 50, 95, 0, 60, 40, 10, 0};

    int cycle = 0;
    wire [2:0] phase = cycle / PHASE_CYCLES;

    initial if ($test$plusargs(NAME)) begin
        repeat (2 * 8 * PHASE_CYCLES) #1 clk = !clk;
        $display("passed %m");
    end

    always @(posedge clk) begin
        cycle <= cycle + 1;
        rst <= cycle < 2 || (phase == 5 && $urandom % 200 == 0);
        offer <= $urandom % 100 >= IDLE[phase];
        accept <= $urandom % 100 >= BLOCKED[phase];
        flat_out <= phase == 0 && cycle > 100;
        calm <= phase == 7;
        over <= cycle == 8 * PHASE_CYCLES - 2;
    end
endmodule
