// A Yosys techmap rule. FINN reads its shift registers as arrays of words, newest first, and Vivado makes SRLs
// of them. Yosys does so only when each bit is picked by a $shiftx from a chain that starts at bit 0.
(* techmap_celltype = "$bmux" *)
module word_mux_to_bit_muxes #(parameter WIDTH = 1, parameter S_WIDTH = 1) (
    input [(WIDTH << S_WIDTH)-1:0] A,
    input [S_WIDTH-1:0] S,
    output [WIDTH-1:0] Y
);
    localparam WORDS = 1 << S_WIDTH;

    wire [S_WIDTH-1:0] age = ~S;

    genvar i, word;
    for (i = 0; i < WIDTH; i = i + 1) begin : bits
        wire [WORDS-1:0] chain;
        for (word = 0; word < WORDS; word = word + 1) assign chain[word] = A[(WORDS - 1 - word) * WIDTH + i];
        \$shiftx #(.A_SIGNED(0), .B_SIGNED(0), .A_WIDTH(WORDS), .B_WIDTH(S_WIDTH), .Y_WIDTH(1))
            pick (.A(chain), .B(age), .Y(Y[i]));
    end
endmodule
