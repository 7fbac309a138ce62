// SPDX-License-Identifier: MIT
// y = x W for each pixel, by FINN's matrix unit and a memory of weights.
// With several PIXELS a beat, as many fully parallel units run in step and share the weights.
module sonoflow_matrix #(
    int unsigned DSP_VERSION,  // 1 for the DSP48E1, and 2 for the DSP48E2
    int unsigned INPUTS,
    int unsigned OUTPUTS,
    int unsigned LANES,  // of the input, for each pixel. It differs from SIMD where that does not divide INPUTS
    int unsigned SIMD,
    int unsigned PE,
    int unsigned PIXELS,
    int unsigned WIDTH,
    int unsigned WEIGHT_WIDTH,
    int unsigned SUM_WIDTH,
    bit SIGNED,
    bit NARROW,
    parameter STYLE = "block",
    parameter FILES = "",
    bit LOADABLE = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic load_restart,
    input  logic load_write,
    input  logic [31:0] load_word,

    input  logic [PIXELS-1:0][LANES*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [PIXELS-1:0][PE*SUM_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (INPUTS % LANES != 0 || OUTPUTS % PE != 0) $error("%0d lanes and PE %0d must divide the matrix", LANES, PE);
    if (PIXELS > 1 && SIMD * PE != INPUTS * OUTPUTS) $error("%0d pixels a beat need an unfolded matrix", PIXELS);

    localparam int unsigned ROW_WIDTH = PE * SIMD * WEIGHT_WIDTH, FOLDS = (INPUTS + SIMD - 1) / SIMD;

    logic [ROW_WIDTH-1:0] weights;
    logic [PIXELS-1:0][SIMD*WIDTH-1:0] operands;
    logic weights_valid, operands_valid;
    logic [PIXELS-1:0] weights_ready, input_ready, output_valid;

    assign ovld = output_valid[0];

    if (LANES == SIMD) begin : direct
        assign operands = idat;
        assign operands_valid = ivld;
        assign irdy = input_ready[0];
    end else begin : uneven
        sonoflow_gather #(.WIDTH(WIDTH), .LENGTH(INPUTS), .LANES(LANES), .SIMD(SIMD)) gather (
            .clk, .rst, .idat, .ivld, .irdy, .odat(operands), .ovld(operands_valid), .ordy(input_ready[0])
        );
    end

    sonoflow_weights #(
        .DEPTH(FOLDS * OUTPUTS / PE), .WIDTH(ROW_WIDTH), .FILES(FILES), .STYLE(STYLE),
        .LOADABLE(LOADABLE)
    ) memory (
        .clk, .rst, .load_restart, .load_write, .load_word,
        .odat(weights), .ovld(weights_valid), .ordy(weights_ready[0])
    );

    // FINN's ports are whole bytes.
    for (genvar pixel = 0; pixel < PIXELS; pixel++) begin : units
        logic [(PE*SUM_WIDTH+7)/8*8-1:0] sums;

        assign odat[pixel] = sums[PE*SUM_WIDTH-1:0];

        sonoflow_finn_mvu_vvu_axi #(
            .IS_MVU(1), .VERSION(DSP_VERSION), .MW(FOLDS * SIMD), .MH(OUTPUTS), .PE(PE), .SIMD(SIMD),
            .ACTIVATION_WIDTH(WIDTH), .WEIGHT_WIDTH(WEIGHT_WIDTH), .ACCU_WIDTH(SUM_WIDTH),
            .NARROW_WEIGHTS(NARROW), .SIGNED_ACTIVATIONS(SIGNED)
        ) unit (
            .ap_clk(clk), .ap_clk2x(clk), .ap_rst_n(!rst),
            .s_axis_weights_tdata(((ROW_WIDTH + 7) / 8 * 8)'(weights)),
            .s_axis_weights_tvalid(weights_valid), .s_axis_weights_tready(weights_ready[pixel]),
            .s_axis_input_tdata(((SIMD * WIDTH + 7) / 8 * 8)'(operands[pixel])),
            .s_axis_input_tvalid(operands_valid), .s_axis_input_tready(input_ready[pixel]),
            .m_axis_output_tdata(sums), .m_axis_output_tvalid(output_valid[pixel]), .m_axis_output_tready(ordy)
        );
    end
endmodule
