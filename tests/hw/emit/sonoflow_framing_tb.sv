// SPDX-License-Identifier: MIT
// Packets of any length become frames of INPUT_BEATS, and the output gets a tlast every OUTPUT_BEATS.
module sonoflow_framing_case #(int INPUT_BEATS, int OUTPUT_BEATS);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_framing") traffic (.*);

    logic [63:0] s_axis_tdata, pixels_data, result_data, m_axis_tdata;
    logic s_axis_tvalid, s_axis_tready, s_axis_tlast, pixels_valid, result_valid, result_ready;
    logic m_axis_tvalid, m_axis_tlast, may_start, frame_start, frame_in, frame_out, framing_error;

    sonoflow_framing #(.INPUT_BEATS(INPUT_BEATS), .OUTPUT_BEATS(OUTPUT_BEATS)) framing (
        .pixels_ready(accept), .m_axis_tready(accept), .*
    );

    logic [63:0] packet[$], pixels[$], results[$];
    bit between_packets, was_allowed, disturbed = 0;
    int frames_due, errors_due, beats_out;

    function automatic void make_packet();
        int length = !disturbed || $urandom % 2 ? INPUT_BEATS : $urandom_range(1, INPUT_BEATS + 3);
        repeat (length) packet.push_back({$urandom, $urandom});
        for (int i = 0; i < INPUT_BEATS; i++) pixels.push_back(i < length ? packet[i] : 0);
        frames_due++;
        if (length != INPUT_BEATS) errors_due++;
    endfunction

    always @(posedge clk) begin
        if (!rst && !(offer && accept)) disturbed = 1;
        may_start <= !disturbed || $urandom % 4 != 0;
        was_allowed <= may_start;
        if (rst) begin
            packet.delete();
            pixels.delete();
            results.delete();
            {frames_due, errors_due, beats_out} = '0;
            {s_axis_tvalid, result_valid, between_packets} <= 3'b001;
        end else begin
            `CHECK(frame_start == (s_axis_tvalid && s_axis_tready && between_packets));
            if (frame_start) `CHECK(was_allowed);
            if (s_axis_tvalid && s_axis_tready) between_packets <= s_axis_tlast;
            if (!s_axis_tvalid || s_axis_tready) begin
                if (packet.size() == 0 && !calm) make_packet();
                s_axis_tvalid <= offer && packet.size() > 0;
                s_axis_tlast <= packet.size() == 1;
                if (offer && packet.size() > 0) s_axis_tdata <= packet.pop_front();
            end
            if (pixels_valid) `CHECK(pixels.size() > 0 && pixels_data == pixels[0]);
            if (pixels_valid && accept) void'(pixels.pop_front());
            frames_due -= int'(frame_in);
            errors_due -= int'(framing_error);

            if (result_valid && result_ready) results.push_back(result_data);
            if (!result_valid || result_ready) {result_valid, result_data} <= {offer && !calm, $urandom, $urandom};
            if (m_axis_tvalid) `CHECK(results.size() > 0 && m_axis_tdata == results[0]);
            if (m_axis_tvalid) `CHECK(m_axis_tlast == (beats_out % OUTPUT_BEATS == OUTPUT_BEATS - 1));
            `CHECK(frame_out == (m_axis_tvalid && accept && m_axis_tlast));
            if (m_axis_tvalid && accept) begin
                void'(results.pop_front());
                beats_out++;
            end

            if (flat_out) `CHECK(s_axis_tready && pixels_valid && m_axis_tvalid);
            if (over) `CHECK(pixels.size() == 0 && results.size() == 0 && frames_due == 0 && errors_due == 0);
        end
    end
endmodule

module sonoflow_framing_tb;
    sonoflow_framing_case #(1, 1) single_beat ();
    sonoflow_framing_case #(2, 8) enlarging ();
    sonoflow_framing_case #(21, 7) fewer_channels ();
endmodule
