<?xml version="1.0" encoding="UTF-8"?>
<channel name="xfwm4" version="1.0">
  <property name="general" type="empty">
    <property name="theme" type="string" value="Default"/>
    <property name="title_font" type="string" value="DejaVu Sans Bold 9"/>
    <property name="button_layout" type="string" value="O|HMC"/>
    <property name="use_compositing" type="bool" value="false"/>
    <property name="workspace_count" type="int" value="1"/>
    <property name="focus_new" type="bool" value="true"/>
    <property name="placement_ratio" type="int" value="100"/>
    <!-- A stray turn of the wheel over a title bar would roll the window up. -->
    <property name="mousewheel_rollup" type="bool" value="false"/>
@DEFAULTS@
  </property>
</channel>
