<?xml version="1.0" encoding="UTF-8"?>
<channel name="xfce4-desktop" version="1.0">
  <property name="desktop-icons" type="empty">
    <property name="style" type="int" value="0"/>
  </property>
  <property name="backdrop" type="empty">
    <property name="screen0" type="empty">
      <property name="monitorVNC-0" type="empty">
        <!-- A vertical gradient and no picture: nothing to decode, and little to send to viewers. -->
        <property name="workspace0" type="empty">
          <property name="image-style" type="int" value="0"/>
          <property name="color-style" type="int" value="2"/>
          <property name="rgba1" type="array">
            <value type="double" value="0.165"/>
            <value type="double" value="0.200"/>
            <value type="double" value="0.314"/>
            <value type="double" value="1"/>
          </property>
          <property name="rgba2" type="array">
            <value type="double" value="0.110"/>
            <value type="double" value="0.122"/>
            <value type="double" value="0.161"/>
            <value type="double" value="1"/>
          </property>
        </property>
      </property>
    </property>
  </property>
</channel>
