// SPDX-License-Identifier: MIT
// p = (d - a) * b, three cycles later, and with CHAINED plus `chain_in` as it was one cycle earlier.
// `chain_out` is p on the wires that lead to the next DSP of the column, and nowhere else.
module sonoflow_dsp #(
    int unsigned VERSION,  // 1 for the DSP48E1, and 2 for the DSP48E2
    bit CHAINED,
    localparam int unsigned WIDE = VERSION == 1 ? 25 : 27
) (
    input  logic clk,

    input  logic [WIDE-1:0] d,
    input  logic [WIDE-1:0] a,
    input  logic [17:0] b,
    input  logic [47:0] chain_in,

    output logic [47:0] p,
    output logic [47:0] chain_out
);
    if (VERSION != 1 && VERSION != 2) $error("There is no DSP of version %0d", VERSION);

`ifdef VERILATOR
    logic signed [WIDE-1:0] difference;
    logic signed [17:0] factor;
    logic signed [47:0] product;

    always_ff @(posedge clk) begin
        difference <= d - a;
        factor <= b;
        product <= 48'(difference) * 48'(factor);
        p <= product + (CHAINED ? chain_in : '0);
    end

    assign chain_out = p;
`else
    localparam logic [4:0] D_LESS_A = 5'b01100;
    localparam logic [6:0] OPERATION = {2'b00, CHAINED, 4'b0101};  // the product, and PCIN or nothing

    // Both have these settings and ports. Only the registers that are in use are enabled.
`define SONOFLOW_DSP_REGISTERS \
    .AREG(0), .ACASCREG(0), .DREG(0), .ADREG(1), .BREG(1), .BCASCREG(1), .CREG(0), .MREG(1), .PREG(1), \
    .ALUMODEREG(0), .CARRYINREG(0), .CARRYINSELREG(0), .INMODEREG(0), .OPMODEREG(0)
`define SONOFLOW_DSP_PORTS \
    .CLK(clk), .A(30'(a)), .B(b), .C('0), .D(d), .PCIN(chain_in), .P(p), .PCOUT(chain_out), \
    .INMODE(D_LESS_A), .ALUMODE('0), .CARRYIN('0), .CARRYINSEL('0), \
    .ACIN('0), .BCIN('0), .CARRYCASCIN('0), .MULTSIGNIN('0), \
    .CEAD('1), .CEB2('1), .CEM('1), .CEP('1), .CEA1('0), .CEA2('0), .CEB1('0), .CEC('0), .CED('0), \
    .CEALUMODE('0), .CECARRYIN('0), .CECTRL('0), .CEINMODE('0), \
    .RSTA('0), .RSTB('0), .RSTC('0), .RSTD('0), .RSTM('0), .RSTP('0), \
    .RSTALLCARRYIN('0), .RSTALUMODE('0), .RSTCTRL('0), .RSTINMODE('0), \
    .ACOUT(), .BCOUT(), .CARRYCASCOUT(), .CARRYOUT(), .MULTSIGNOUT(), \
    .OVERFLOW(), .UNDERFLOW(), .PATTERNBDETECT(), .PATTERNDETECT()

    if (VERSION == 1) begin : series7
        DSP48E1 #(.USE_DPORT("TRUE"), `SONOFLOW_DSP_REGISTERS) dsp (.OPMODE(OPERATION), `SONOFLOW_DSP_PORTS);
    end else begin : ultrascale
        DSP48E2 #(.AMULTSEL("AD"), `SONOFLOW_DSP_REGISTERS) dsp (
            .OPMODE({2'b00, OPERATION}), .XOROUT(), `SONOFLOW_DSP_PORTS
        );
    end
`undef SONOFLOW_DSP_REGISTERS
`undef SONOFLOW_DSP_PORTS
`endif
endmodule
