<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task by="ycbb">
      <name>a_00</name>
      <size>2</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>1</stop_frame>
      <frame_filter />
      <original_size>
        <width>720</width>
        <height>405</height>
      </original_size>
      <labels>
        <label>
          <name>pan</name>
          <attributes />
        </label>
      </labels>
    </task>
  </meta>
</annotations>
