// SPDX-License-Identifier: MIT
// Against a list of the frames in flight, with the strength and the weights changing at random.
module sonoflow_admission_case #(bit BLENDS, int MOST_FRAMES);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_admission") traffic (.*);

    logic [8:0] strength, strength_data, strengths[$];
    logic frame_start, frame_out, room, weights_in_use, strength_valid;
    bit weights_whole, needs_weights[$];

    sonoflow_admission #(.BLENDS(BLENDS), .MOST_FRAMES(MOST_FRAMES)) admission (.strength_ready(accept), .*);

    always @(posedge clk) begin
        strength <= $urandom_range(0, 256);
        if ($urandom % 40 == 0) weights_whole <= !weights_whole;
        if (rst) begin
            strengths.delete();
            needs_weights.delete();
            {frame_start, frame_out} <= '0;
        end else begin
            `CHECK(room == (needs_weights.size() < MOST_FRAMES / 2));
            if (frame_start) needs_weights.push_back(weights_whole || !BLENDS);
            `CHECK(weights_in_use == (needs_weights.size() > 0 && needs_weights.or()));
            if (frame_out) void'(needs_weights.pop_front());

            if (strength_valid) `CHECK(strengths.size() > 0 && strength_data == strengths[0]);
            if (strength_valid && accept) void'(strengths.pop_front());
            if (frame_start && BLENDS) strengths.push_back(weights_whole ? strength : 0);

            frame_start <= offer && room && !calm;
            frame_out <= accept && needs_weights.size() > strengths.size();
            if (over) `CHECK(needs_weights.size() == 0 && strengths.size() == 0);
        end
    end
endmodule

module sonoflow_admission_tb;
    sonoflow_admission_case #(1, 8) few_frames ();
    sonoflow_admission_case #(1, 32) blending ();
    sonoflow_admission_case #(0, 32) not_blending ();
endmodule
