// SPDX-License-Identifier: MIT
// Against the shift register that defines the CRC, a bit at a time. Whole cores are compared with zlib itself.
module sonoflow_crc_case #(int WIDTH);
    bit clk, rst, offer, accept, flat_out, calm, over, started;
    traffic #("sonoflow_crc") traffic (.*);

    logic [WIDTH-1:0] word;
    logic [31:0] crc, next_crc, state;

    sonoflow_crc #(.WIDTH(WIDTH)) checksum (.restart(rst), .step(offer), .*);

    function automatic logic [31:0] shifted(logic [31:0] register, logic [WIDTH-1:0] bits);
        for (int i = 0; i < WIDTH; i++) register = register >> 1 ^ (register[0] ^ bits[i] ? 32'hEDB88320 : 0);
        return register;
    endfunction

    always @(posedge clk) begin
        word <= WIDTH'({$urandom, $urandom, $urandom});
        started <= 1;
        if (started) `CHECK(crc == ~state && next_crc == ~shifted(state, word));
        if (rst) state <= '1;
        else if (offer) state <= shifted(state, word);
    end
endmodule

module sonoflow_crc_tb;
    sonoflow_crc_case #(8) narrow ();
    sonoflow_crc_case #(32) word ();
    sonoflow_crc_case #(96) wide ();
endmodule
