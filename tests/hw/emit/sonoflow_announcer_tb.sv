// SPDX-License-Identifier: MIT
// Each frame in the core is announced with its own size, within two rounds. An empty core is silent.
module sonoflow_announcer_case #(int WIDTH, int MOST_FRAMES);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_announcer") traffic (.*);

    logic [WIDTH-1:0] new_size, size, sizes[32];
    logic [4:0] number;
    logic frame_in, frame_out, valid;
    int entered, left, unheard[32];

    sonoflow_announcer #(.WIDTH(WIDTH)) announcer (.*);

    always @(posedge clk) begin
        new_size <= WIDTH'($urandom);
        if (rst) begin
            {entered, left} = '0;
            {frame_in, frame_out} <= '0;
        end else begin
            if (valid) begin
                `CHECK(entered > 0 && size == sizes[number] && 5'(entered - 1 - number) <= MOST_FRAMES + 1);
                unheard[number] = 0;
            end
            for (int frame = left; frame < entered; frame++) begin
                `CHECK(unheard[frame%32] <= 2 * MOST_FRAMES + 2);
                unheard[frame%32]++;
            end
            if (frame_in) {sizes[entered%32], unheard[entered%32]} = {new_size, 32'd0};
            entered += int'(frame_in);
            left += int'(frame_out);

            frame_in <= offer && !calm && entered - left < MOST_FRAMES && $urandom % 8 == 0;
            frame_out <= accept && left < entered && $urandom % 8 == 0;
            if (over) `CHECK(left == entered && !valid);
        end
    end
endmodule

module sonoflow_announcer_tb;
    sonoflow_announcer_case #(1, 1) one_frame ();
    sonoflow_announcer_case #(17, 3) few_frames ();
    sonoflow_announcer_case #(32, 20) many_frames ();
endmodule
