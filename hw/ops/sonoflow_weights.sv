// Streams the DEPTH words of FILE, over and over. FINN's own streamer can also be rewritten at run time,
// and pays for that with a LUT and two flip-flops for every bit of its width.
module sonoflow_weights #(
    int unsigned DEPTH,
    int unsigned WIDTH,
    parameter FILE = "",
    parameter STYLE = "block"
) (
    input  logic clk,
    input  logic rst,

    output logic [WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    (* rom_style = STYLE *) logic [WIDTH-1:0] words[DEPTH];
    initial $readmemh(FILE, words);

    logic [(DEPTH > 1 ? $clog2(DEPTH) : 1)-1:0] address;
    wire advance = !ovld || ordy;

    sonoflow_counter #(.N(DEPTH)) addresses (.clk, .rst, .step(advance), .count(address), .last());

    always_ff @(posedge clk) begin
        ovld <= !rst;
        if (advance) odat <= words[address];
    end
endmodule
